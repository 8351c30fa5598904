"""A JSON server on a free loopback port: the base of every scripted peer."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import Any


@dataclass
class Request:
    method: str
    path: str
    headers: dict[str, str]
    """Names are in lower case."""
    body: Any


@dataclass
class Events:
    """An answer that is sent as server-sent events, each with one of these as its data."""

    data: list[str]


class Server(ThreadingHTTPServer):
    # The default of 5 would delay a burst by TCP's retries.
    request_queue_size = 128


@contextmanager
def listening(answer: Callable[[Request], object]) -> Iterator[str]:
    """Gives the URL at which `answer` replies."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = {name.lower(): value for name, value in self.headers.items()}
            request = Request(self.command, self.path, headers, json.loads(sent or "null"))
            match answer(request):
                case Events(data):
                    kind, text = "text/event-stream", "".join(f"data: {it}\n\n" for it in data)
                case value:
                    kind, text = "application/json", json.dumps(value)
            body = text.encode()
            with suppress(ConnectionError):
                self.send_response(200)
                self.send_header("Content-Type", kind)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        do_GET = do_POST

        def log_message(self, format: str, *args: object) -> None:
            pass

    with Server(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
