"""Runs a file of `node:test` tests against what Python has set up."""

import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

from harness.process import PATIENCE, environment


def run_node_tests(file: Path, settings: Mapping[str, str]) -> None:
    """Fails unless the file holds tests, and all of them ran and passed."""
    # Not `--test`, which counts a file with no tests as one that passed.
    command = ["node", "--test-reporter=tap", "--test-force-exit", str(file)]
    done = subprocess.run(
        command, env=environment(settings), capture_output=True, text=True, timeout=2 * PATIENCE
    )
    print(done.stdout, done.stderr)
    counts = dict(re.findall(r"^# (tests|pass) (\d+)$", done.stdout, re.MULTILINE))
    assert done.returncode == 0, f"{file.name} failed"
    assert counts.get("pass") == counts.get("tests", "0") != "0", f"tests were not run: {counts}"
