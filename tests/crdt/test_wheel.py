import subprocess
import sys
from pathlib import Path

import pytest

import crdt
from benchmarks.crdt.clients import OverHttp
from benchmarks.crdt.nodes import farm_of
from benchmarks.crdt.programs import Programs

BARE_PROJECT = Path(__file__).with_name("bare_project.py")


@pytest.mark.thorough
def test_a_bare_project_with_the_stock_admin(nodes):
    subprocess.run([sys.executable, "-I", BARE_PROJECT, nodes[0].address], check=True)


@pytest.mark.slow
def test_the_small_wheel_works_without_the_rest(tmp_path, nodes):
    uv, programs = Path(sys.executable).with_name("uv"), tmp_path / "env" / "bin"
    subprocess.run([uv, "build", "--wheel", "--out-dir", tmp_path, Path(crdt.__file__).parent], check=True)
    subprocess.run([uv, "venv", "--python", sys.executable, programs.parent], check=True)
    subprocess.run([uv, "pip", "install", "--python", programs / "python", *tmp_path.glob("*.whl")], check=True)
    assert not list(programs.parent.glob("lib/*/site-packages/numpy"))

    subprocess.run([programs / "python", "-I", BARE_PROJECT, nodes[0].address], check=True)
    installed = Programs((str(programs / "crdt_server"),), (str(programs / "crdt_walker"),))
    installed.walk(farm_of(*nodes[:2]))
    with installed.serve(nodes[1].address) as server:
        assert OverHttp(server.port).select_merged([b"k"]) == [(b"k", b"a member", 1)]
