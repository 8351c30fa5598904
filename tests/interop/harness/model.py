"""A model of the OpenAI chat protocol that does what a test has scripted."""

import json
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from harness.loopback import Events, Request


@dataclass
class Call:
    tool: str
    args: dict[str, Any]


def deferred(tool: str, **args: object) -> Call:
    """OpenClaw hides most tools behind `tool_call`."""
    return Call("tool_call", {"id": tool, "args": args})


type Step = Call | Callable[[str], Call]
"""A function is given the prompt."""


@dataclass
class Script:
    """A prompt that holds `cue` gets these tool calls, one after another, and then `answer`."""

    steps: Sequence[Step]
    answer: str
    cue: str = field(default_factory=lambda: f"cue-{secrets.token_hex(6)}")
    fails: bool = False
    """With the provider's error in place of the answer."""
    turns: int = 0
    """How often it was started."""
    prompt: str = ""
    history: str = ""
    """Everything that came before the prompt, the system's text included."""
    tools: list[str] = field(default_factory=list)
    results: list[str] = field(default_factory=list)


class ScriptedModel:
    def __init__(self) -> None:
        self.scripts: list[Script] = []

    def script(self, *steps: Step, answer: str | None = None) -> Script:
        self.scripts.append(Script(steps, answer or f"answer-{secrets.token_hex(6)}"))
        return self.scripts[-1]

    def __call__(self, request: Request) -> object:
        # Before a hook's run, OpenClaw checks that a local provider answers.
        if request.method == "GET":
            return {"data": []}
        messages = request.body["messages"]
        answers = [
            index
            for index, message in enumerate(messages)
            if message["role"] == "assistant" and not message.get("tool_calls")
        ]
        start = answers[-1] + 1 if answers else 1
        turn = messages[start:]
        prompt = "\n".join(text_of(message) for message in turn if message["role"] == "user")
        cued = [script for script in self.scripts if script.cue in prompt]
        if not cued:
            return streamed({"content": "unscripted"}, "stop")

        script = max(cued, key=lambda script: prompt.rindex(script.cue))
        script.prompt, script.history = prompt, "\n".join(map(text_of, messages[:start]))
        script.tools = [tool["function"]["name"] for tool in request.body.get("tools", [])]
        script.results = [text_of(message) for message in turn if message["role"] == "tool"]
        script.turns += not script.results
        if script.fails:
            return Events([json.dumps({"error": {"message": "scripted failure", "code": 400}})])
        if len(script.results) >= len(script.steps):
            thought = {"reasoning_content": "private reasoning"}
            return streamed(thought | {"content": script.answer}, "stop")
        step = script.steps[len(script.results)]
        call = step if isinstance(step, Call) else step(prompt)
        function = {"name": call.tool, "arguments": json.dumps(call.args)}
        made = {"index": 0, "id": secrets.token_hex(6), "type": "function", "function": function}
        return streamed({"tool_calls": [made]}, "tool_calls")


def text_of(message: Any) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(it.get("text", "") for it in content)


def streamed(delta: dict[str, Any], reason: str) -> Events:
    choices = [
        {"index": 0, "delta": {"role": "assistant"} | delta, "finish_reason": None},
        {"index": 0, "delta": {}, "finish_reason": reason},
    ]
    chunks = [{"id": "c", "object": "chat.completion.chunk", "choices": [it]} for it in choices]
    return Events([*map(json.dumps, chunks), "[DONE]"])
