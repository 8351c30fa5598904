"""Child processes, and waiting on conditions."""

import os
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

PATIENCE = 60


def until[T](what: str, probe: Callable[[], T | None], patience: float = PATIENCE) -> T:
    """The first true value that `probe` gives."""
    deadline = time.monotonic() + patience
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {patience} s for {what}")
        time.sleep(0.02)
    return value


def environment(settings: Mapping[str, str]) -> dict[str, str]:
    """Leaves out the developer's own DATABASE_URL, judge and proxies."""
    return {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ} | {
        **settings
    }


@contextmanager
def running(
    command: Sequence[str | Path], settings: Mapping[str, str], stdout: Path, stderr: Path
) -> Iterator[subprocess.Popen[bytes]]:
    """Output goes to files: a pipe that nobody reads would stall the child."""
    with stdout.open("ab") as out, stderr.open("ab") as err:
        child = subprocess.Popen(
            command, env=environment(settings), stdin=subprocess.DEVNULL, stdout=out, stderr=err
        )
    try:
        yield child
    finally:
        child.terminate()
        try:
            child.wait(PATIENCE)
        finally:
            child.kill()
