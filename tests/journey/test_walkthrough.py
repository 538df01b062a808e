"""Runs the blocks of docs/walkthrough.md. A line `# → text` is what the command above it prints."""

import os
import re
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from benchmarks.servers import free_port

ROOT = Path(__file__).parents[2]


@pytest.mark.slow
def test_the_walkthrough_prints_what_it_says(tmp_path):
    script = "\n".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs/walkthrough.md").read_text(), re.DOTALL))
    environment = {"PORT": str(free_port()), "TMPDIR": str(tmp_path), "no_proxy": "127.0.0.1"}
    environment = os.environ | environment | {"DJANGO_SETTINGS_MODULE": "cmb.settings"}
    with subprocess.Popen(
        ["bash", "-e", "-o", "pipefail", "-c", "trap 'kill $SERVER' ERR\n" + script],
        cwd=ROOT,
        env=environment,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as shell:
        try:
            printed = shell.communicate(timeout=300)[0]
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGTERM)
    expected = re.findall(r"^# → (.*)", script, re.MULTILINE)
    assert len(expected) > 10
    assert printed.splitlines() == expected
    assert shell.returncode == 0
