"""The console in Chromium. Its tests are the `.test.js` files beside this one."""

import os
import shutil
from pathlib import Path

import pytest

from harness.gateway import serve
from harness.node import run_node_tests


@pytest.mark.parametrize("name", ["review", "session", "accessibility"])
def test_console(tmp_path, name):
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert chromium, "install chromium, or set CHROMIUM to the path of one"
    # With no judge and no rules, everything is held.
    with serve(tmp_path) as gateway:
        settings = {
            "AAA_URL": gateway.url,
            "AAA_ADMIN_TOKEN": gateway.admin_token,
            "CHROMIUM": chromium,
        }
        run_node_tests(Path(__file__).parent / f"{name}.test.js", settings)
