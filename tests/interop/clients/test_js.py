"""The official JS client. Its tests are in `js/`."""

from pathlib import Path

from harness.node import run_node_tests


def pytest_generate_tests(metafunc):
    files = sorted(Path(__file__).parent.glob("js/*.test.js"))
    assert files
    metafunc.parametrize("file", files, ids=lambda file: file.name)


def test_js(gateway, webhooks, file):
    settings = {
        "AAA_URL": gateway.url,
        "AAA_ADMIN_TOKEN": gateway.admin_token,
        "WEBHOOKS_URL": webhooks.url,
    }
    run_node_tests(file, settings)
