"""Our server and walker, and Roshi's, started the same way."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Self

from benchmarks.servers import free_port, running, wait_until


@dataclass(frozen=True)
class Server:
    port: int
    process: subprocess.Popen[bytes]


@dataclass(frozen=True)
class Programs:
    server: tuple[str, ...]
    walker: tuple[str, ...]

    @classmethod
    def roshi(cls, folder: Path) -> Self:
        # Its limiter cannot be switched off, and refills far slower than asked. It starts with a second's worth,
        # so this is enough for a whole walk: three visits to each key.
        return cls((str(folder / "roshi-server"),), (str(folder / "roshi-walker"), "-max.keys.per.second=150000"))

    @contextmanager
    def serve(self, farm: str, *flags: str) -> Iterator[Server]:
        port = free_port()
        with running([*self.server, f"-redis.instances={farm}", f"-http.address=127.0.0.1:{port}", *flags]) as process:
            wait_until(lambda: process.poll() is not None or _answers(port), "the server")
            if process.poll() is not None:
                raise RuntimeError(f"{self.server} ended with status {process.returncode}.")
            yield Server(port, process)

    def walk(self, farm: str, *flags: str) -> None:
        command = [*self.walker, f"-redis.instances={farm}", "-http.address=127.0.0.1:0", "-once", *flags]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


OURS = Programs(
    (sys.executable, "-m", "crdt.commands.server"),
    (sys.executable, "-m", "crdt.commands.walker", "-max.keys.per.second=-1"),
)


@contextmanager
def on_granian(farm: str) -> Iterator[Server]:
    """One worker, like ours."""
    port = free_port()
    options = ["--interface=rsgi", "--loop=uvloop", "--http=1", "--no-ws", "--host=127.0.0.1", f"--port={port}"]
    command = [sys.executable, "-m", "granian", *options, "benchmarks.crdt.on_granian:application"]
    with running(command, env={**os.environ, "FARM": farm}) as process:
        wait_until(lambda: _answers(port), "granian")
        yield Server(port, process)


def _answers(port: int) -> bool:
    connection = HTTPConnection("127.0.0.1", port, timeout=30)
    try:
        connection.request("GET", "/metrics")
        return bool(connection.getresponse().read())
    finally:
        connection.close()
