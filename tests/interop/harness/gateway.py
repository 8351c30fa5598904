"""A real `aaa serve` with its own private Postgres, and a reviewer's hands."""

import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

from harness.process import PATIENCE, running, until


def bearer(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"}


@dataclass
class Gateway:
    url: str
    token: str
    """Of the agent named `default`."""
    admin_token: str
    http: httpx.Client
    folder: Path

    def log(self) -> str:
        return "".join((self.folder / name).read_text() for name in ("stdout", "stderr"))

    def operator(self, method: str, path: str, body: object = None) -> Any:
        headers = bearer(self.admin_token)
        reply = self.http.request(method, f"/operator/{path}", json=body, headers=headers)
        return reply.raise_for_status().json()

    def approve(self, task_id: str) -> None:
        self.operator("POST", f"tasks/{task_id}/approve", {})

    def holds(self, text: str) -> list[Any]:
        """The open holds that mention this."""
        return [hold for hold in self.operator("GET", "holds")["holds"] if text in json.dumps(hold)]

    def held(self, text: str) -> Any:
        """Waits for the one hold that mentions this."""
        (hold,) = until(f"a hold of {text}", lambda: self.holds(text), patience=2 * PATIENCE)
        return hold

    def new_agent(self) -> str:
        """The token of an agent that has no tasks yet."""
        return str(self.operator("POST", "agents", {"name": f"a{secrets.token_hex(6)}"})["token"])

    def send(self, *parts: object) -> Any:
        """Asks for a verdict as `default`, with no SDK between, and gives the task."""
        message = {"messageId": secrets.token_hex(8), "role": "ROLE_USER", "parts": parts}
        reply = self.http.post(
            "/a2a/rest/message:send", json={"message": message}, headers=bearer(self.token)
        )
        return reply.raise_for_status().json()["task"]


@contextmanager
def serve(folder: Path, **settings: str) -> Iterator[Gateway]:
    """Runs a gateway with these environment variables, and leaves its output in `folder`."""
    token, admin_token = secrets.token_hex(24), secrets.token_hex(24)
    data, stdout, stderr = folder / "data", folder / "stdout", folder / "stderr"
    usual = {
        "PORT": "0",
        "AAA_DATA_DIR": str(data),
        "A2A_TOKEN": token,
        "AAA_ADMIN_TOKEN": admin_token,
        "AAA_OUTBOUND_ALLOW": "127.0.0.1",
    }
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, data, ignore_errors=True)
        command = [os.environ["AAA_BIN"], "serve"]
        process = stack.enter_context(running(command, usual | settings, stdout, stderr))

        def announced_url() -> str | None:
            if process.poll() is not None:
                raise RuntimeError(f"the gateway did not start:\n{stderr.read_text()}")
            line, ended, _ = stdout.read_text().partition("\n")
            return line.split()[-1] if ended else None

        url = until("the gateway to start", announced_url)
        http = stack.enter_context(httpx.Client(base_url=url, timeout=PATIENCE))
        yield Gateway(url, token, admin_token, http, folder)
