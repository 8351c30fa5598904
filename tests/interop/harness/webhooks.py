"""A receiver of push notifications."""

import secrets
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any

import httpx

from harness.loopback import Request, listening
from harness.process import until


@dataclass
class Webhooks:
    """Keeps what is posted to each path. A GET reads it back, so tests in any language can."""

    url: str

    def new(self) -> str:
        return f"{self.url}/{secrets.token_hex(8)}"

    @staticmethod
    def deliveries(hook: str, count: int) -> Any:
        """The `headers` and `body` of each delivery, once there are at least `count`."""

        def enough() -> Any:
            received = httpx.get(hook).json()
            return received if len(received) >= count else None

        return until(f"{count} deliveries", enough)


@contextmanager
def receiving() -> Iterator[Webhooks]:
    received: defaultdict[str, list[object]] = defaultdict(list)

    def answer(request: Request) -> object:
        if request.method == "GET":
            return list(received[request.path])
        received[request.path].append(asdict(request))
        return {}

    with listening(answer) as url:
        yield Webhooks(url)
