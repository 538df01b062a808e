"""The usual generators make clients from the served schema. Each is installed apart, at the versions locked here."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.journey.serving import serving
from tests.matching.people.pictures import picture

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
UV = shutil.which("uv", path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("service")) as service:
        yield service


@pytest.fixture
def run(tmp_path):
    """Runs a command in a copy of this folder, and returns what it printed."""
    folder = shutil.copytree(HERE, tmp_path / "clients")
    # The generator formats with the `ruff` on PATH.
    environment = os.environ | {"PATH": f"{folder}/.venv/bin{os.pathsep}{os.environ['PATH']}"}

    def run(*command):
        ended = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=600)
        assert ended.returncode == 0, ended.stdout + ended.stderr
        return ended.stdout + ended.stderr

    return run


def test_a_python_client_is_made_without_a_warning_and_completes_the_journey(service, run, tmp_path):
    run(UV, "venv", "--python", sys.executable, ".venv")
    run(UV, "pip", "install", "--python", ".venv", "--requirements", "requirements.lock")
    options = ["--meta", "none", "--output-path", "cmb_client", "--fail-on-warning"]
    said = run("openapi-python-client", "generate", "--url", f"{service.url}/api/schema/", *options)
    assert "warning" not in said.lower()
    (photo := tmp_path / "photo").write_bytes(picture())
    assert run(".venv/bin/python", "journey.py", service.url, service.console, photo) == "Done.\n"


def test_typescript_s_types_compile_and_say_what_the_server_does(service, run):
    run("npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund")
    assert run("node", "generate.mjs", f"{service.url}/api/schema/") == ""
    run("npm", "run", "check")
