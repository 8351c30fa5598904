"""A real OpenClaw in a home folder of its own. Run it only under `harness/isolate`."""

import json
import os
import subprocess
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import httpx

from harness.gateway import bearer
from harness.model import Script
from harness.process import PATIENCE, environment, running, until

# Its usual port, which is free in a network of our own.
URL = "http://127.0.0.1:18789"
OPERATOR_TOKEN = "test-operator-token"
HOOK_TOKEN = "test-hook-token"


def quiet_config(model_url: str, agents: Mapping[str, object]) -> dict[str, Any]:
    """Nothing that calls out or starts a turn unasked, and every way in switched on."""
    model = {"id": "scripted", "name": "scripted", "contextWindow": 200_000}
    provider = {"baseUrl": model_url, "apiKey": "-", "api": "openai-completions", "models": [model]}
    defaults = {
        "model": "test/scripted",
        "skipBootstrap": True,
        "heartbeat": {"every": "0m", "target": "none"},
    }
    return {
        "update": {"checkOnStart": False},
        "telemetry": {"enabled": False},
        "discovery": {"mdns": {"mode": "off"}},
        "logging": {"file": "~/openclaw.log"},
        "gateway": {
            "mode": "local",
            "bind": "loopback",
            "auth": {"mode": "token", "token": OPERATOR_TOKEN},
            "controlUi": {"enabled": False},
            "http": {"endpoints": {"responses": {"enabled": True}}},
        },
        "models": {"catalogRefresh": {"enabled": False}, "providers": {"test": provider}},
        "agents": {"ownership": "explicit", "defaults": defaults, "entries": agents},
        "plugins": {"allow": ["a2a"], "slots": {"memory": "none"}},
        "hooks": {
            "enabled": True,
            "token": HOOK_TOKEN,
            "allowRequestSessionKey": True,
            "allowedSessionKeyPrefixes": ["hook:"],
        },
    }


def is_ready() -> bool:
    with suppress(httpx.TransportError):
        return httpx.get(f"{URL}/readyz", timeout=PATIENCE).is_success
    return False


class OpenClaw:
    def __init__(self, home: Path, config: object) -> None:
        if os.environ.get("ISOLATED_NETWORK") != os.readlink("/proc/self/ns/net"):
            raise RuntimeError("OpenClaw is run only without a network: use tests/interop/run")
        self.home, self.folder = home, home / ".openclaw"
        self.config = self.folder / "openclaw.json"
        self.folder.mkdir(mode=0o700)
        self.config.write_text(json.dumps(config))
        self.process = ExitStack()
        """Closing it stops OpenClaw."""
        self.child: subprocess.Popen[bytes] | None = None
        self.turns = ThreadPoolExecutor()
        self.settings = {
            "HOME": str(home),
            "PATH": f"{os.environ['OPENCLAW_BIN']}:/usr/bin:/bin",
            "DO_NOT_TRACK": "1",
            "NO_COLOR": "1",
            "OPENCLAW_DISABLE_BONJOUR": "1",
            "OPENCLAW_EXEC_SHELL_SNAPSHOT": "0",
            "OPENCLAW_NO_AUTO_UPDATE": "1",
            "OPENCLAW_NO_RESPAWN": "1",
            "OPENCLAW_OFFLINE": "1",
        }

    def aaa(self, *arguments: str, **settings: str) -> subprocess.CompletedProcess[str]:
        """Runs `aaa` as OpenClaw's operator would."""
        return subprocess.run(
            [os.environ["AAA_BIN"], *arguments],
            env=environment(self.settings | settings),
            cwd=self.home,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=3 * PATIENCE,
        )

    def token(self, agent: str) -> str:
        return (self.folder / "aaa" / f"{agent}.token").read_text().strip()

    def configure(self, settings: Mapping[str, object]) -> None:
        """Sets dotted keys in the config file, which is quicker than OpenClaw's command."""
        config = json.loads(self.config.read_text())
        for key, value in settings.items():
            *parents, last = key.split(".")
            section = config
            for parent in parents:
                section = section.setdefault(parent, {})
            section[last] = value
        draft = self.config.with_suffix(".draft")
        draft.write_text(json.dumps(config))
        draft.replace(self.config)

    def log(self) -> str:
        return (self.home / "output").read_text()

    def ensure_running(self) -> None:
        if self.child and self.child.poll() is None:
            return
        command, log = ["openclaw", "gateway", "run"], self.home / "output"
        child = self.child = self.process.enter_context(running(command, self.settings, log, log))
        until("OpenClaw to start", lambda: child.poll() is not None or is_ready(), 3 * PATIENCE)
        if child.poll() is not None:
            raise RuntimeError(f"OpenClaw did not start:\n{self.log()}")

    def start(self, script: Script, agent: str = "main") -> Future[Script]:
        """A turn of the owner's, in a new session."""

        def turn() -> Script:
            body = {"model": f"openclaw/{agent}", "input": script.cue}
            reply = httpx.post(
                f"{URL}/v1/responses",
                json=body,
                headers=bearer(OPERATOR_TOKEN),
                timeout=2 * PATIENCE,
            )
            assert script.answer in reply.text, reply.text
            return script

        return self.turns.submit(turn)

    def run(self, script: Script, agent: str = "main") -> list[str]:
        """What the script's tool calls gave."""
        return self.start(script, agent).result().results
