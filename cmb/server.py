"""Runs the web server and the worker side by side."""

import logging
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping

logger = logging.getLogger(__name__)

# Each thread holds a database connection. More would only contend for the interpreter.
THREADS_PER_WORKER = 4
GRACE_SECONDS = 20


def web_command(host: str, port: int, workers: int) -> list[str]:
    return [
        *(sys.executable, "-m", "granian", "--interface", "wsgi", "--host", host, "--port", str(port)),
        *("--workers", str(workers), "--blocking-threads", str(THREADS_PER_WORKER), "--backpressure", "1024"),
        *("--respawn-failed-workers", "--workers-kill-timeout", "10", "--no-ws", "--log-level", "error"),
        "cmb.wsgi:application",
    ]


def supervise(commands: Mapping[str, list[str]], environment: Mapping[str, str]) -> None:
    """Keep each command running until SIGTERM or Ctrl-C, then stop them all."""
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: stopping.set())
    children = {name: subprocess.Popen(command, env=environment) for name, command in commands.items()}
    while not stopping.wait(1):
        for name, child in children.items():
            if child.poll() is not None:
                logger.error("The %s ended with status %s; starting it again", name, child.returncode)
                children[name] = subprocess.Popen(commands[name], env=environment)
    for child in children.values():
        child.terminate()
    for child in children.values():
        try:
            child.wait(GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            child.kill()
