"""An installation from a wheel or a git URL, outside the checkout, as a newcomer would run it."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from benchmarks.servers import free_port, running, wait_until
from cmb.redis.client import connect
from cmb.redis.embedded import socket_path
from cmb.runtime.locks import is_locked

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[2]


@pytest.fixture(params=["wheel", "git"])
def installed(request, tmp_path_factory):
    """A `cmb` command in a new environment, which has only the dependencies that the package declares."""
    folder, uv = tmp_path_factory.mktemp(request.param), Path(sys.executable).with_name("uv")
    source = f"git+{CHECKOUT.as_uri()}"  # The last commit, without changes since.
    if request.param == "wheel":
        subprocess.run([uv, "build", "--quiet", "--wheel", "--out-dir", folder, CHECKOUT], check=True)
        (source,) = folder.glob("*.whl")
    subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, folder / "venv"], check=True)
    into = ["--python", folder / "venv/bin/python", "--constraints", CHECKOUT / "requirements.lock"]
    subprocess.run([uv, "pip", "install", "--quiet", *into, source], check=True)
    return folder / "venv/bin/cmb"


def test_demo_serves_recovers_and_leaves_nothing_running(installed, tmp_path):
    port, log = free_port(), tmp_path / "log"
    url = f"http://127.0.0.1:{port}"
    options = {"cwd": tmp_path, "env": {"PATH": os.environ["PATH"], "HOME": str(Path.home()), "CMB_DATA_DIR": "data"}}
    with (
        log.open("w") as output,
        running([installed, "serve", "--demo", "--port", str(port)], stdout=output, **options) as server,
    ):
        wait_until(lambda: "curl" in log.read_text() or server.poll(), "the demo", 240)
        line = re.search(r"^curl .*", log.read_text(), re.MULTILINE)[0]
        assert subprocess.check_output(line, shell=True).count(b'"distance_km"') == 3

        for page in ("/api/docs/", "/admin/login/"):
            links = re.findall(r'(?:src|href)="([^"]+\.(?:js|css))"', httpx.get(url + page, timeout=60).text)
            assert links
            assert all(link.startswith("/static/") and httpx.get(url + link, timeout=60).is_success for link in links)
        assert "/api/v1/feed/" in httpx.get(f"{url}/api/schema/", timeout=60).text
        assert httpx.get(f"{url}/raffles/", timeout=60).is_success

        second = subprocess.run([installed, "serve", "--port", str(port)], capture_output=True, text=True, **options)
        assert "Cannot listen" in second.stderr

        token = subprocess.check_output([installed, "token", "invented:rui"], text=True, **options).strip()
        connect(f"unix://{socket_path(tmp_path.resolve() / 'data/redis')}").flushall()
        signed_in = {"Authorization": f"Bearer {token}"}
        wait_until(lambda: httpx.get(f"{url}/readyz?all").is_success, "the worker to repair Redis")
        assert len(httpx.get(f"{url}/api/v1/feed/", headers=signed_in, timeout=60).json()["results"]) == 20

        server.send_signal(signal.SIGKILL)
        wait_until(lambda: not is_locked(tmp_path / "data/redis/keeper.lock"), "everything to stop")
    with pytest.raises(httpx.ConnectError):
        httpx.get(f"{url}/healthz")
