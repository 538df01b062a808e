"""Runs the web server and the worker side by side."""

import logging
import math
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress

logger = logging.getLogger(__name__)

GRACE_SECONDS = 20
CONNECTIONS = 20_000


def web_command(host: str, port: int, workers: int, connections: int = CONNECTIONS) -> list[str]:
    return [
        *(sys.executable, "-m", "cmb.web.server", "--host", host, "--port", str(port), "--workers", str(workers)),
        *("--connections", str(math.ceil(connections / workers)), "cmb.asgi:application"),
    ]


class _Child:
    """A process that does not outlive this one, even if this one is killed."""

    def __init__(self, command: list[str], environment: Mapping[str, str]) -> None:
        self.process = subprocess.Popen(command, env=environment)
        # Its standard input ends when this process does.
        self.watcher = subprocess.Popen(["sh", "-c", f"read _; kill {self.process.pid}"], stdin=subprocess.PIPE)

    def finish(self) -> None:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(GRACE_SECONDS)
        for process in (self.process, self.watcher):
            process.kill()
            process.wait()


def supervise(commands: Mapping[str, list[str]], environment: Mapping[str, str], on_start: Callable[[], None]) -> None:
    """Keep each command running until SIGTERM or Ctrl-C, then stop them all."""
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: stopping.set())
    children = {name: _Child(command, environment) for name, command in commands.items()}
    threading.Thread(target=on_start, daemon=True).start()
    while not stopping.wait(1):
        for name, child in children.items():
            if child.process.poll() is not None:
                logger.error("The %s ended with status %s; starting it again", name, child.process.returncode)
                child.finish()
                children[name] = _Child(commands[name], environment)
    for child in children.values():
        child.process.terminate()
    for child in children.values():
        child.finish()
