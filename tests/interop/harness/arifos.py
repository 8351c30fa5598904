"""The real arifOS in its sandbox, and a tap that shows what the gateway says to it."""

import os
import socket
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import httpx

from harness.loopback import Request
from harness.process import PATIENCE, environment, until

JAIL = Path(__file__).parents[1] / "arifos" / "jail"


class Arifos:
    """As shipped it holds everything. `unfiltered` turns its two output filters off."""

    def __init__(self, folder: Path, *, unfiltered: bool) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._address = free.getsockname()
        self.url = "http://{}:{}".format(*self._address)
        self._folder = folder
        self._settings = [
            "HOST={}".format(*self._address),
            f"PORT={self._address[1]}",
            "FASTMCP_CHECK_FOR_UPDATES=off",
            # By default it is among the installed packages, which are read-only.
            "ARIFOS_VAULT_DIR=/var/lib/vault",
            *(["ARIFOS_DISABLE_SAFETY_THEATRE=1"] if unfiltered else []),
        ]

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        """Each start has a new root, so it remembers no session."""
        root, log = tempfile.mkdtemp(dir=self._folder), self._folder / "arifos.log"
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                [str(JAIL), root, os.environ["ARIFOS_VENV"], *self._settings],
                env=environment({"ISOLATED_NETWORK": os.environ.get("ISOLATED_NETWORK", "")}),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )

        def started() -> bool:
            if self._process.poll() is not None:
                raise RuntimeError(f"arifOS did not start:\n{log.read_text()[-2000:]}")
            return self._listens()

        try:
            until("arifOS to start", started)
            httpx.get(f"{self.url}/health", timeout=PATIENCE).raise_for_status()
        except BaseException:
            self._process.kill()
            raise

    def stop(self) -> None:
        # `unshare` ignores SIGTERM. Its death ends everything in the jail.
        self._process.kill()
        self._process.wait()
        until("arifOS to stop", lambda: not self._listens())

    def _listens(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(self._address) == 0


@dataclass
class ToolCall:
    tool: str
    arguments: Any
    result: Any


class Tap:
    """Passes MCP calls on to arifOS, and keeps them."""

    def __init__(self, arifos: Arifos) -> None:
        self._url = arifos.url
        self.calls: list[ToolCall] = []

    def __call__(self, request: Request) -> object:
        headers = {name: request.headers[name] for name in ("accept", "mcp-protocol-version")}
        reply = httpx.post(
            self._url + request.path, json=request.body, headers=headers, timeout=PATIENCE
        ).json()
        params, result = request.body["params"], reply["result"]["structuredContent"]
        self.calls.append(ToolCall(params["name"], params["arguments"], result))
        return reply

    def of(self, tool: str) -> list[ToolCall]:
        return [call for call in self.calls if call.tool == tool]
