"""Fixtures for every suite."""

import os

import pytest

from harness.gateway import serve
from harness.judge import ScriptedJudge
from harness.loopback import listening
from harness.webhooks import receiving

# All traffic is for loopback, whatever proxy the developer has set.
os.environ["no_proxy"] = "127.0.0.1"


@pytest.fixture(scope="session")
def judge():
    return ScriptedJudge()


@pytest.fixture(scope="session")
def gateway(judge, tmp_path_factory):
    """A gateway with the scripted judge. A test that needs other settings calls `serve`."""
    with (
        listening(judge) as judge_url,
        serve(
            tmp_path_factory.mktemp("gateway"),
            ARIFOS_JUDGE_URL=judge_url,
            ARIFOS_JUDGE_PROTOCOL="http",
            ARIFOS_JUDGE_TIMEOUT="60s",
        ) as gateway,
    ):
        yield gateway


@pytest.fixture
def token(gateway):
    """Of an agent that only this test uses."""
    return gateway.new_agent()


@pytest.fixture(scope="session")
def webhooks():
    with receiving() as webhooks:
        yield webhooks
