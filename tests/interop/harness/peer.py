"""An agent that sends and answers messages with no SDK between."""

import secrets
from dataclasses import dataclass
from typing import Any

from harness.gateway import Gateway, bearer
from harness.process import PATIENCE, until


@dataclass
class Peer:
    gateway: Gateway
    name: str
    token: str

    def call(self, method: str, path: str, body: object = None) -> Any:
        reply = self.gateway.http.request(method, path, json=body, headers=bearer(self.token))
        return reply.raise_for_status().json()

    def send(self, to: str, text: str, context: str | None = None) -> str:
        """Gives the task's id at once."""
        message = {
            "messageId": secrets.token_hex(8),
            "role": "ROLE_USER",
            "parts": [{"text": text}],
            "contextId": context,
        }
        body = {"tenant": to, "message": message, "configuration": {"returnImmediately": True}}
        return str(self.call("POST", "/a2a/rest/message:send", body)["task"]["id"])

    def task(self, task_id: str) -> Any:
        return self.call("GET", f"/a2a/rest/tasks/{task_id}")

    def ended(self, task_id: str) -> Any:
        def if_ended() -> Any:
            task = self.task(task_id)
            is_open = task["status"]["state"].endswith(("SUBMITTED", "WORKING", "REQUIRED"))
            return None if is_open else task

        return until(f"{task_id} to end", if_ended, 2 * PATIENCE)

    def answers(self, task_id: str) -> list[str]:
        """Waits for the task to end, which must be by an answer."""
        task = self.ended(task_id)
        assert task["status"]["state"] == "TASK_STATE_COMPLETED", task
        return ["".join(part["text"] for part in it["parts"]) for it in task["artifacts"]]

    def inbox(self) -> list[Any]:
        """Only looks."""
        return list(self.call("GET", "/agents/me/inbox?all=true&lease=0")["messages"])
