"""`aaa openclaw install` and `aaa openclaw doctor`."""

import json
import shutil
import stat

import pytest

from harness.model import Call
from harness.openclaw import OpenClaw


@pytest.fixture
def fresh(tmp_path):
    """Never started. Its one agent is `main`, a name that the gateway already has."""
    return OpenClaw(tmp_path, {})


def doctor(openclaw, *arguments, **settings):
    """The exit code, and for each check its worst level and all its details."""
    done = openclaw.aaa("openclaw", "doctor", "--json", *arguments, **settings)
    levels, details = {}, {}
    for finding in json.loads(done.stdout or pytest.fail(done.stderr))["checks"]:
        check = finding["check"]
        seen = (levels.get(check, "ok"), finding["level"])
        levels[check] = max(seen, key=["ok", "warn", "fail"].index)
        details[check] = f"{details.get(check, '')} {finding['detail']}"
    return done.returncode, levels, details


def test_each_agent_has_a_private_token_that_is_not_in_the_config(installed, gateway):
    record = json.loads((installed.folder / "aaa" / "gateway.json").read_text())
    assert record["agents"] == {"coder": "coder", "hasty": "hasty", "main": "main"}
    for agent in record["agents"]:
        assert stat.S_IMODE((installed.folder / "aaa" / f"{agent}.token").stat().st_mode) == 0o600
        assert installed.token(agent) not in installed.config.read_text()


def test_install_names_each_way_to_self_approval_and_changes_nothing(fresh, host, gateway):
    token_file = fresh.home / "token"
    token_file.write_text(gateway.admin_token)
    (fresh.folder / ".env").write_text(f"AAA_REVIEWER_TOKEN={gateway.admin_token}\r\n")
    done = fresh.aaa(
        "openclaw", "install", AAA_DATA_DIR=str(host.data), AAA_ADMIN_TOKEN_FILE=str(token_file)
    )
    assert done.returncode == 1
    for cause in (host.data, host.rules, ".env names", "AAA_ADMIN_TOKEN_FILE", "--same-user"):
        assert str(cause) in done.stderr
    assert gateway.admin_token not in done.stderr
    assert not (fresh.folder / "aaa").exists()


def test_install_takes_no_other_agents_name(installed, fresh, gateway):
    install = ["openclaw", "install", "--same-user"]
    done = fresh.aaa(*install, AAA_ADMIN_TOKEN=gateway.admin_token)
    assert done.returncode == 1
    assert "already has an agent named main" in done.stderr

    # With no `openclaw` to run, it stops after registering.
    def register(*more):
        done = fresh.aaa(*install, *more, AAA_ADMIN_TOKEN=gateway.admin_token, PATH="/nowhere")
        assert "cannot run `openclaw`" in done.stderr
        return fresh.token("main")

    first = register("--prefix", "laptop-")
    assert register() == first
    shutil.rmtree(fresh.folder / "aaa")
    assert register("--prefix", "laptop-", "--rotate") != first


@pytest.mark.last
def test_doctor_proves_the_gate_and_warns_of_broad_tools(openclaw):
    openclaw.configure({"commands.ownerAllowFrom": []})
    code, levels, details = doctor(openclaw, "--same-user")
    passed = dict.fromkeys(("gate", "plugin", "owner"), "ok")
    assert (code, levels) == (0, passed | {"separation": "warn", "tools": "warn"}), details
    assert "hasty: gated, as hasty" in details["gate"]
    assert "a DM to hasty can use exec" in details["tools"]


@pytest.mark.last
def test_doctor_sees_a_plugin_that_did_not_load_and_install_mends_it(installed, gateway, model):
    installed.process.close()
    (installed.folder / "aaa" / "plugin" / "gate.js").write_text("this is not JavaScript")
    installed.configure({"commands.ownerAllowFrom": ["aaa:pretender"]})
    installed.ensure_running()
    code, levels, details = doctor(installed, AAA_ADMIN_TOKEN=gateway.admin_token)
    failed = dict.fromkeys(("gate", "plugin", "separation", "owner"), "fail")
    assert (code, levels) == (1, failed | {"tools": "warn"}), details
    assert "main: its turn did not reach the plugin" in details["gate"]
    assert "AAA_ADMIN_TOKEN is set" in details["separation"]
    assert "can change the rules" in details["separation"]

    token, install = installed.token("main"), ["openclaw", "install", "--same-user"]
    departed = str(installed.folder / "aaa" / "gone.token")
    installed.configure({"channels.aaa.accounts.gone.tokenFile": departed})
    done = installed.aaa(*install, AAA_ADMIN_TOKEN=gateway.admin_token)
    assert done.returncode == 0, done.stderr
    assert departed not in installed.config.read_text()
    _, levels, details = doctor(installed)
    assert (levels["plugin"], installed.token("main")) == ("ok", token)
    assert "a DM to hasty can use exec" in details["tools"], "the operator's settings were lost"
    # Until it restarts, OpenClaw may list the plugin as loaded and yet leave it out of turns.
    (result,) = installed.run(model.script(Call("exec", {"command": "echo forbidden"})))
    assert ("main: gated" in details["gate"]) == ("VOID" in result)
