"""`cmb serve` on its default settings."""

import os
import re
import sys
from contextlib import contextmanager

import httpx

from benchmarks.servers import free_port, running, wait_until


class Service:
    def __init__(self, url, folder):
        self.url, self.console, self.data = url, folder / "console", folder / "data"

    def mails_to(self, email):
        mail = rf"^To: {re.escape(email)}$.*?^Code: (\d+)$.*?#ticket=(\S+)\n"
        return re.findall(mail, self.console.read_text(), re.DOTALL | re.MULTILINE)


@contextmanager
def serving(folder):
    port = free_port()
    service = Service(f"http://127.0.0.1:{port}", folder)
    command = [sys.executable, "-m", "cmb", "serve", "--port", str(port), "--workers", "1"]
    environment = {"CMB_DATA_DIR": str(service.data), "CMB_REDIS_TIMEOUT_MS": "10000"}
    environment = os.environ | environment | {"DJANGO_SETTINGS_MODULE": "cmb.settings"}
    with service.console.open("w") as console, running(command, env=environment, stdout=console):
        wait_until(lambda: httpx.get(f"{service.url}/readyz", trust_env=False).is_success, "the server", 120)
        yield service
