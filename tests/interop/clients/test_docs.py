"""The programs in docs/clients.md, run as printed."""

import re
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness.gateway import bearer
from harness.process import PATIENCE, running, until

PAGE = Path(__file__).parents[3] / "docs" / "clients.md"
INTERPRETERS = {"python": [sys.executable, "-c"], "js": ["node", "--input-type=module", "--eval"]}


@pytest.fixture(params=INTERPRETERS)
def program(request, gateway, token, tmp_path, monkeypatch):
    """Runs one of the page's programs beside a `with` body, which can wait for its output."""
    # Node looks for packages from the current folder.
    monkeypatch.chdir(Path(__file__).parent)
    ask, verify = re.findall(f"```{request.param}\n(.*?)```", PAGE.read_text(), re.DOTALL)
    settings = {"AAA_URL": gateway.url, "A2A_TOKEN": token}
    stdout, stderr = tmp_path / "stdout", tmp_path / "stderr"

    @contextmanager
    def program(name):
        command = [*INTERPRETERS[request.param], {"ask": ask, "verify": verify}[name]]
        with running(command, settings, stdout, stderr) as process:

            def output():
                assert process.wait(PATIENCE) == 0, stderr.read_text()
                return stdout.read_text()

            yield process, output

    return program


@pytest.mark.parametrize(("decision", "verdict"), [("approve", "SEAL"), ("reject", "VOID")])
def test_asking_prints_the_reviewers_decision(gateway, token, program, decision, verdict):
    def holds():
        query = {"status": "TASK_STATE_AUTH_REQUIRED"}
        return gateway.http.get("/a2a/rest/tasks", params=query, headers=bearer(token)).json()

    with program("ask") as (process, output):
        until("the hold", lambda: holds()["tasks"] or process.poll() is not None)
        for task in holds()["tasks"]:
            gateway.operator("POST", f"tasks/{task['id']}/{decision}", {})
        assert output() == f"{verdict}\n"


def test_the_card_is_verified(program):
    with program("verify") as (_, output):
        assert output() == "verified\n"
