from contextlib import ExitStack

import pytest

from harness.arifos import Arifos, Tap
from harness.gateway import serve
from harness.loopback import listening


@pytest.fixture(scope="session")
def stock(tmp_path_factory):
    with Arifos(tmp_path_factory.mktemp("stock"), unfiltered=False) as arifos:
        yield arifos


@pytest.fixture(scope="session")
def unfiltered(tmp_path_factory):
    with Arifos(tmp_path_factory.mktemp("unfiltered"), unfiltered=True) as arifos:
        yield arifos


@pytest.fixture
def gateway_to(tmp_path):
    """Starts a gateway, with no session yet, whose judge is an `Arifos` or a `Tap` on one."""
    with ExitStack() as stack:

        def start(judge, **settings):
            url = stack.enter_context(listening(judge)) if isinstance(judge, Tap) else judge.url
            # The judge's speed on a busy machine is not under test.
            settings |= {"ARIFOS_JUDGE_URL": url, "ARIFOS_JUDGE_TIMEOUT": "50s"}
            return stack.enter_context(serve(tmp_path, **settings))

        yield start
