"""A judge of the `http` protocol that gives the verdict a test asks for."""

from threading import Event

from harness.loopback import Request
from harness.process import PATIENCE


class ScriptedJudge:
    """Seals what starts with `allow`, voids what starts with `forbid`, and holds the rest."""

    def __init__(self) -> None:
        self.awake = Event()
        """While this is cleared, the judge keeps its callers waiting."""
        self.awake.set()

    def __call__(self, request: Request) -> object:
        self.awake.wait(PATIENCE)
        word = request.body["candidate"].partition(" ")[0]
        verdict = {"allow": "SEAL", "forbid": "VOID"}.get(word, "HOLD")
        return {"verdict": verdict, "reason": "as scripted"}
