"""One gateway and one OpenClaw for the whole suite, since OpenClaw takes long to start."""

import secrets
import shutil
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from harness.gateway import bearer, serve
from harness.loopback import listening
from harness.model import ScriptedModel
from harness.openclaw import OpenClaw, quiet_config
from harness.peer import Peer

STARTER_RULES = Path(__file__).parents[3] / "rules" / "openclaw.toml"
MORE_RULES = """
[[rule]]
name = "forbidden"
when = 'text.contains("forbidden")'
then = "void"
reason = "Not on a Friday."

[[rule]]
name = "doubtful"
when = 'text.contains("doubtful")'
then = "hold"

[[rule]]
name = "wakes"
when = 'recipient != "" && text.startsWith("wake ")'
then = "seal"
"""


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.get_closest_marker("last") is not None)
    for item in items:
        if item.path.is_relative_to(Path(__file__).parent):
            # Any of them may be the one that waits for OpenClaw to be installed and started.
            item.add_marker(pytest.mark.timeout(600))


class Host:
    """A gateway that can be stopped, and comes back at its address with its data."""

    def __init__(self, new_folder, judge_url):
        self.new_folder, self.stack = new_folder, ExitStack()
        self.data, self.rules = new_folder("data"), new_folder("rules") / "rules.toml"
        self.rules.write_text(STARTER_RULES.read_text() + MORE_RULES)
        self.settings = {
            "PORT": "3001",
            "AAA_DATA_DIR": str(self.data),
            "AAA_RULES": str(self.rules),
            "ARIFOS_JUDGE_URL": judge_url,
            "ARIFOS_JUDGE_PROTOCOL": "http",
            "ARIFOS_JUDGE_TIMEOUT": "60s",
        }
        self.start()

    def start(self):
        self.gateway = self.stack.enter_context(serve(self.new_folder("gateway"), **self.settings))

    @contextmanager
    def stopped(self):
        self.stack.close()
        try:
            yield
        finally:
            self.start()


@pytest.fixture(scope="session")
def host(judge, tmp_path_factory):
    with listening(judge) as judge_url:
        host = Host(tmp_path_factory.mktemp, judge_url)
        with host.stack:
            yield host
        shutil.rmtree(host.data)


@pytest.fixture
def gateway(host):
    return host.gateway


@pytest.fixture(scope="session")
def model():
    return ScriptedModel()


@pytest.fixture(scope="session")
def installed(host, model, tmp_path_factory):
    """`main` is as the installer leaves it. `hasty` has every setting changed.

    `coder` calls its tools from JavaScript, in Code Mode.
    """
    gateway = host.gateway
    with listening(model) as model_url:
        agents = {"main": {}, "hasty": {}, "coder": {"tools": {"codeMode": True}}}
        config = quiet_config(f"{model_url}/v1", agents)
        peer = {
            "token": "test-inbound-token",
            "url": f"{gateway.url}/agents/colleague/a2a/openclaw",
            "outboundToken": gateway.operator("POST", "agents", {"name": "built-in"})["token"],
        }
        config["channels"] = {"a2a": {"enabled": True, "peers": {"colleague": peer}}}
        hooked = gateway.operator("POST", "agents", {"name": "hooked"})["token"]
        mcp = {
            "url": f"{gateway.url}/mcp",
            "transport": "streamable-http",
            "headers": bearer(hooked),
        }
        config["mcp"] = {"servers": {"gate": mcp}}
        config["commands"] = {"ownerAllowFrom": ["aaa:pretender"]}
        openclaw = OpenClaw(tmp_path_factory.mktemp("home"), config)

        install = ["openclaw", "install", "--same-user", "--pair"]
        done = openclaw.aaa(*install, AAA_ADMIN_TOKEN=gateway.admin_token)
        assert done.returncode == 0, done.stderr
        hasty = {
            "holdWaitSeconds": 1,
            "dmPolicy": "open",
            "dmTools": ["exec", "automations"],
            "maxTurnsPerPeerPerHour": 1,
        }
        openclaw.configure({f"channels.aaa.accounts.hasty.{key}": it for key, it in hasty.items()})
        with openclaw.process:
            yield openclaw


@pytest.fixture
def openclaw(installed):
    installed.ensure_running()
    return installed


@pytest.fixture
def new_peer(gateway):
    """Makes an agent, paired with those that are named."""

    def new(*friends, name=None):
        issued = gateway.operator("POST", "agents", {"name": name or f"p{secrets.token_hex(6)}"})
        for friend in friends:
            gateway.operator("POST", "pairings", {"agents": [issued["name"], friend]})
        return Peer(gateway, issued["name"], issued["token"])

    return new
