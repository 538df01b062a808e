import io
import os
import socket
import sys
import time
from contextlib import suppress
from typing import Any

import httpx
import psutil
from django import db
from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser, call_command
from redis import RedisError

from cmb.config import environment
from cmb.durability import repair
from cmb.runtime import startup
from cmb.runtime.supervisor import CONNECTIONS, supervise, web_command

EVERY_INTERFACE = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class Command(BaseCommand):
    help = "Migrate, then run the web server and a worker."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--demo", action="store_true", help="fill an empty service with invented people")
        parser.add_argument("--host", default="127.0.0.1", help="0.0.0.0 listens on every interface")
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--workers", type=int, default=min(os.cpu_count() or 1, 2), help="web processes")
        parser.add_argument("--connections", type=int, default=CONNECTIONS, help="the most that may be open at once")

    def handle(self, *, demo: bool, host: str, port: int, workers: int, connections: int, **options: Any) -> None:
        self.check()
        self.check(tags=["cmb"], include_deployment_checks=True)
        for name, count in (("workers", workers), ("connections", connections)):
            if count < 1:
                raise CommandError(f"--{name} must be 1 or more.")
        address = _free_address(host, port)
        local_url = _url(EVERY_INTERFACE.get(host, host), port)
        url = _url(_network_address() if host in EVERY_INTERFACE else host, port)
        if environment.text("CMB_PUBLIC_URL"):
            url = settings.PUBLIC_URL
        startup.ensure_schema(upgrade=True)
        with suppress(RedisError):  # The check has warned of it, and the worker repairs Redis when it is back.
            repair.rebuild_indexes(report=lambda _: None)

        welcome = io.StringIO()
        welcome.write(f"\nApp       {url}/app/\n" if environment.flag("CMB_WEB_APP", demo) else "\n")
        welcome.write(f"API docs  {url}/api/docs/\nAdmin     {url}/admin/\n")
        if demo:
            call_command(settings.DEMO_COMMAND, url, stdout=welcome)
        db.connections.close_all()

        def announce() -> None:
            while not _is_up(local_url):
                time.sleep(0.1)
            print(welcome.getvalue(), flush=True)

        children = {
            "web server": web_command(address, port, workers, connections),
            "worker": [sys.executable, "-m", "cmb", "worker"],
        }
        supervise(children, _environment(url, host, demo), announce)


def _url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _network_address() -> str:
    """Where a phone on the same network finds this machine. Links to photos and in e-mails need it."""
    running = {name for name, state in psutil.net_if_stats().items() if state.isup}
    addresses = (one for name, listed in psutil.net_if_addrs().items() if name in running for one in listed)
    outside = (one.address for one in addresses if one.family == socket.AF_INET and not one.address.startswith("127."))
    return next(outside, "127.0.0.1")


def _free_address(host: str, port: int) -> str:
    """The web server would share a busy port without a word, so try it first."""
    try:
        if not 0 < port < 65536:
            raise CommandError("--port must be from 1 to 65535.")
        with socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            return str(probe.getsockname()[0])
    except OSError as error:
        raise CommandError(f"Cannot listen on {host} port {port}: {error.strerror}. Try --host or --port.") from error


def _environment(url: str, host: str, demo: bool) -> dict[str, str]:
    # The children must find the same settings and apps, from whatever folder this was started.
    chosen = {"CMB_DEMO": str(demo), "PYTHONPATH": os.pathsep.join(sys.path)}
    if not environment.text("CMB_PUBLIC_URL"):
        chosen["CMB_PUBLIC_URL"] = url
        if host in EVERY_INTERFACE and not environment.texts("CMB_ALLOWED_HOSTS"):
            chosen["CMB_ALLOWED_HOSTS"] = "*"  # Reached by whatever address the machine has.
    elif host not in EVERY_INTERFACE:
        chosen["CMB_ALLOWED_HOSTS"] = ",".join([*environment.texts("CMB_ALLOWED_HOSTS"), host])
    return {**os.environ, **chosen}


def _is_up(url: str) -> bool:
    try:
        return httpx.get(f"{url}/healthz", trust_env=False).status_code < 500
    except httpx.TransportError:
        return False
