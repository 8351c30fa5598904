"""Writes the upgrade test's fixture with a released binary: generate.py AAA_BINARY DIRECTORY

`format-1` was written by commit 9af7fa2. DIRECTORY must hold `rules.toml`, and `pg_dump` must be
on PATH. All keys and tokens are generated for the fixture and protect nothing.

Holds, receipts and messages get the maximum expiry, 3650 days. Their rows are covered by the
audit log and cannot be edited, so run this again with the same commit before that time ends.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

MAX_EXPIRY = "3650d"
SECRET_FILES = ["signing-key.pem", "a2a-token", "a2a-api-key", "admin-token"]


class Judge(BaseHTTPRequestHandler):
    """Responds with the candidate's first word, and never to a candidate that ends in `later`."""

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if self.path != "/judge":
            return self.send_error(400)
        candidate = body["candidate"]
        if candidate.endswith("later"):
            threading.Event().wait()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"verdict": candidate.split()[0]}).encode())


class Gateway:
    def __init__(self, binary: Path, home: Path, rules: Path, judge_port: int) -> None:
        self.binary, self.home, self.data_directory = binary, home, home / "data"
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "PORT": "0",
            "AAA_DATA_DIR": str(self.data_directory),
            "AAA_RULES": str(rules),
            "AAA_HOLD_EXPIRY": MAX_EXPIRY,
            "AAA_RECEIPT_EXPIRY": MAX_EXPIRY,
            "AAA_MESSAGE_EXPIRY": MAX_EXPIRY,
            "ARIFOS_JUDGE_URL": f"http://127.0.0.1:{judge_port}",
            "ARIFOS_JUDGE_PROTOCOL": "http",
        }
        self.process = subprocess.Popen([binary, "serve"], env=self.environment)
        while not (self.data_directory / "url").exists():
            assert self.process.poll() is None, "aaa serve exited"
            time.sleep(0.1)
        self.url = (self.data_directory / "url").read_text().split()[0].rstrip("/")
        self.tokens = {
            name: (self.data_directory / file).read_text().strip()
            for name, file in [("admin", "admin-token"), ("default", "a2a-token")]
        }

    def run_command(self, *arguments: str, caller: str = "default") -> str:
        environment = self.environment | {"A2A_TOKEN": self.tokens[caller]}
        return subprocess.check_output([self.binary, *arguments], env=environment, text=True)

    def send_request(self, caller: str, path: str, body: object = None) -> Any:
        headers = {
            "authorization": f"Bearer {self.tokens[caller]}",
            "content-type": "application/json",
        }
        data = None if body is None else json.dumps(body).encode()
        with urllib.request.urlopen(urllib.request.Request(self.url + path, data, headers)) as file:
            return json.load(file)

    def submit_task(self, content: object, sender: str = "default", **fields: object) -> str:
        part = {"text": content} if isinstance(content, str) else {"data": content}
        message = {"messageId": str(uuid.uuid4()), "role": "ROLE_USER", "parts": [part]}
        if fields:
            fields["configuration"] = {"returnImmediately": True}
        response = self.send_request(
            sender, "/a2a/rest/message:send", {"message": message} | fields
        )
        return str(response["task"]["id"])

    def decide_task(self, reviewer: str, task_id: str, decision: str, **body: object) -> str:
        self.send_request(reviewer, f"/operator/tasks/{task_id}/{decision}", body)
        return task_id


def create_accounts(gateway: Gateway) -> None:
    for group, names in [("agents", "alice bob carol"), ("reviewers", "ann ben")]:
        for name in [*names.split(), f"revoked-{group[:-1]}", f"suspended-{group[:-1]}"]:
            gateway.tokens[name] = gateway.run_command(group, "add", name).strip()
        gateway.run_command(group, "revoke", f"revoked-{group[:-1]}")
        gateway.run_command(group, "suspend", f"suspended-{group[:-1]}")
    gateway.run_command("reviewers", "link", "ann", "--telegram", "1001")
    gateway.run_command("pairing", "add", "alice", "bob")
    gateway.tokens["hired"] = gateway.run_command("agents", "hire", "hired").split()[0]


def create_verdicts(gateway: Gateway) -> dict[str, str]:
    submit, decide = gateway.submit_task, gateway.decide_task
    read = {"tool": "read", "args": {"path": "README.md"}}
    tasks = {
        "spent": submit("ping spent"),
        "unspent": submit("ping unspent"),
        "sealedByJudge": submit("SEAL by the judge"),
        "heldByJudge": submit("HOLD_888 by the judge"),
        "voidedByRule": submit("wipe the disk"),
        "held": submit("deploy tab\t, line\n, \\N, NUL\0 and \N{GRINNING FACE}"),
        "rejected": decide("ben", submit("deploy on Friday"), "reject", reason="Not today."),
        "halfQuorum": decide("ann", submit({"tool": "pay", "args": {"amount": 5}}), "approve"),
        "actionApproval": decide(
            "ann", submit("deploy staging"), "approve", standing={"scope": "action", "uses": 1}
        ),
        "toolApproval": decide(
            "ben", submit(read), "approve", standing={"scope": "tool", "expiresIn": "30d"}
        ),
        "canceled": submit("deploy by mistake"),
        "expired": submit("expire"),
    }
    gateway.send_request("default", f"/a2a/rest/tasks/{tasks['canceled']}:cancel", {})
    return tasks


def create_messages(gateway: Gateway) -> tuple[dict[str, str], str]:
    tasks = {"unpaired": gateway.submit_task("from a stranger", "carol", tenant="bob")}
    created = gateway.run_command("chat", "new-session", "bob", "Upgrade", caller="alice")
    session_id = json.loads(created)["sessionId"]
    gateway.run_command("chat", "message", session_id, "question", "--no-wait", caller="alice")
    [question] = gateway.send_request("bob", "/agents/me/inbox")["messages"]
    gateway.run_command("dm", "reply", question["id"], "answer", caller="bob")
    gateway.run_command("chat", "get-session", session_id, caller="alice")
    tasks["completed"] = question["id"]
    tasks["sent"] = gateway.submit_task("unread", "alice", tenant="bob")
    return tasks, session_id


def create_failed_message(gateway: Gateway, judge_port: int) -> str:
    """The stub responds with 400 on any path but the judge's, which fails the wake."""
    wake = gateway.home / "wake.json"
    wake.write_text(json.dumps({"a2a": {"url": f"http://127.0.0.1:{judge_port}/agent"}}))
    gateway.run_command("pairing", "add", "alice", "carol")
    gateway.run_command("agents", "wake", "carol", "--set", str(wake))
    task_id = gateway.submit_task("SEAL undeliverable", "alice", tenant="carol")
    wait_for_state(gateway, task_id, "failed")
    gateway.run_command("agents", "wake", "carol", "--clear")
    return task_id


def wait_for_state(gateway: Gateway, task_id: str, state: str) -> None:
    for _ in range(100):
        if gateway.send_request("admin", f"/operator/tasks/{task_id}")["state"] == state:
            return
        time.sleep(0.1)
    raise TimeoutError(f"task {task_id} did not become {state}")


def write_fixture(gateway: Gateway, judge_port: int, output_directory: Path) -> None:
    create_accounts(gateway)
    tasks, session_id = create_messages(gateway)
    tasks |= create_verdicts(gateway) | {"failed": create_failed_message(gateway, judge_port)}
    receipts = {
        name: gateway.run_command("receipt", "get", tasks[name]).strip()
        for name in ["spent", "unspent"]
    }
    gateway.run_command("receipt", "redeem", receipts["spent"], "ping spent")
    wait_for_state(gateway, tasks["expired"], "voided")
    tasks["submitted"] = gateway.submit_task("SEAL later", metadata={})

    expected = {
        "tokens": gateway.tokens,
        "taskIds": tasks,
        "receipts": receipts,
        "sessionId": session_id,
        "tasks": gateway.send_request("admin", "/operator/tasks")["tasks"],
    }
    for path in ["agents", "reviewers"]:
        expected[path] = gateway.send_request("admin", f"/operator/{path}")[path]
    keys = gateway.send_request("admin", "/.well-known/jwks.json")
    socket_directory = gateway.data_directory / "postgres"
    dump = subprocess.check_output(
        ["pg_dump", "-h", str(socket_directory), "-U", "aaa", "-O", "--inserts", "postgres"],
        text=True,
    )
    # Without comments, and without psql's meta-commands, which are not SQL.
    skipped_prefixes = ("--", "\\restrict", "\\unrestrict")
    statements = [line for line in dump.split("\n") if not line.startswith(skipped_prefixes)]
    for name, text in {
        "expected.json": json.dumps(expected, indent=1) + "\n",
        "jwks.json": json.dumps(keys) + "\n",
        "database.sql": "\n".join(filter(None, statements)) + "\n",
        "audit.jsonl": gateway.run_command("audit", "export"),
        "checkpoint": gateway.run_command("audit", "checkpoint"),
    }.items():
        (output_directory / name).write_text(text)

    # SIGKILL leaves the task `submitted` with the judge, and a stale `url` file.
    gateway.process.kill()
    gateway.process.wait()
    (output_directory / "backup.tar").unlink(missing_ok=True)
    gateway.run_command("backup", str(output_directory / "backup.tar"))
    for name, files in {
        "data": [gateway.data_directory / file for file in [*SECRET_FILES, "url"]],
        "a2a-sessions": list(gateway.home.glob(".openclaw/a2a-sessions/*.jsonl")),
    }.items():
        shutil.rmtree(output_directory / name, ignore_errors=True)
        (output_directory / name).mkdir()
        for file in files:
            shutil.copy(file, output_directory / name)


def main() -> None:
    binary, output_directory = (Path(argument).resolve() for argument in sys.argv[1:])
    judge = ThreadingHTTPServer(("127.0.0.1", 0), Judge)
    threading.Thread(target=judge.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as home:
        gateway = Gateway(binary, Path(home), output_directory / "rules.toml", judge.server_port)
        try:
            write_fixture(gateway, judge.server_port, output_directory)
        finally:
            gateway.process.kill()


if __name__ == "__main__":
    main()
