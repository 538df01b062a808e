"""Private servers on loopback, for benchmarks and tests. Each is stopped and its files removed on exit."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import django
import httpx
import psutil
import psycopg
import redis

from cmb.redis.client import connect
from cmb.runtime.programs import find_program
from cmb.runtime.supervisor import web_command


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def wait_until(condition: Callable[[], object], what: str, seconds: float = 180) -> None:
    deadline = time.monotonic() + seconds
    while True:
        with suppress(OSError, redis.RedisError, psycopg.OperationalError, httpx.TransportError):
            if condition():
                return
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {seconds} s for {what}")
        time.sleep(0.02)


@contextmanager
def running(
    command: Sequence[str | Path], *, stop: signal.Signals = signal.SIGTERM, **options: Any
) -> Iterator[subprocess.Popen[bytes]]:
    process = subprocess.Popen(command, **{"stdout": subprocess.DEVNULL, **options})
    try:
        yield process
    finally:
        process.send_signal(stop)
        with suppress(subprocess.TimeoutExpired):
            process.wait(30)
        process.kill()
        process.wait()


class Server:
    """A process that can be killed and started again on the same files. As a context manager, it runs."""

    def __init__(
        self, command: Sequence[str | Path], url: str, is_up: Callable[[], object], folder: Path, **options: Any
    ) -> None:
        self.command, self.url, self.folder = command, url, folder
        self._is_up, self._options = is_up, options
        self._running = ExitStack()

    def __enter__(self) -> Server:
        try:
            self.start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        self.process = self._running.enter_context(running(self.command, cwd=self.folder, **self._options))
        wait_until(self._is_up, f"{Path(self.command[0]).name} to start")

    def stop(self) -> None:
        self._running.close()

    def kill(self) -> None:
        kill_family(self.process.pid)
        self.stop()


def kill_family(pid: int) -> None:
    """kill -9, of a process and all that it started."""
    leader = psutil.Process(pid)
    for member in [leader, *leader.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            member.kill()


@contextmanager
def redis_node(
    *arguments: str, port: int = 0, url: str = "redis://127.0.0.1:{port}", config: str = ""
) -> Iterator[Server]:
    """A Redis with default settings that saves nothing. `config` is the text of its configuration file."""
    port = port or free_port()
    url = url.format(port=port)
    listen = ["--port", "0", "--tls-port", str(port)] if url.startswith("rediss") else ["--port", str(port)]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "redis.conf").write_text(config if "--sentinel" in arguments else f'save ""\n{config}')
        command = [str(find_program("redis-server")), "redis.conf", "--bind", "127.0.0.1", *listen, *arguments]
        with Server(command, url, connect(url).ping, Path(folder), stop=signal.SIGKILL) as server:
            yield server


@contextmanager
def redis_server(*arguments: str, port: int = 0) -> Iterator[str]:
    """Yields the URL of a `redis_node`."""
    with redis_node(*arguments, port=port) as server:
        yield server.url


@contextmanager
def postgres_node(*settings: str, port: int = 0) -> Iterator[Server]:
    """A PostgreSQL with the given `name=value` settings. Its URL names an empty database."""
    port = port or free_port()
    url = f"postgres://cmb@127.0.0.1:{port}/postgres"
    programs = find_program("postgres").resolve().parent
    with tempfile.TemporaryDirectory() as scratch:
        options: dict[str, Any] = {"stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:
            # PostgreSQL refuses to run as root, and another user cannot read an installation in root's home.
            options["user"] = pwd.getpwnam("nobody").pw_uid
            os.chown(scratch, options["user"], -1)
            if programs.is_relative_to(Path.home()):
                programs = shutil.copytree(programs.parent, Path(scratch, "programs"), symlinks=True) / "bin"
                options["env"] = {**os.environ, "LD_LIBRARY_PATH": str(programs.parent / "lib")}
        initialise = ["-D", "data", "-U", "cmb", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run([programs / "initdb", *initialise], check=True, cwd=scratch, **options)
        chosen = ["listen_addresses=127.0.0.1", "unix_socket_directories=", f"port={port}", *settings]
        command = [str(programs / "postgres"), "-D", "data", *(f"--{setting}" for setting in chosen)]
        options |= {"stop": signal.SIGQUIT, "stderr": subprocess.DEVNULL}
        with Server(command, url, lambda: _accepts(url), Path(scratch), **options) as server:
            yield server


@contextmanager
def postgres_server(*settings: str, port: int = 0) -> Iterator[str]:
    """Yields the URL of a `postgres_node`."""
    with postgres_node(*settings, port=port) as server:
        yield server.url


def _accepts(url: str) -> bool:
    with psycopg.connect(url) as connection:
        return not connection.closed


@contextmanager
def web_server(environment: Mapping[str, str] | None = None, *, workers: int = 2) -> Iterator[str]:
    """The product's web server without its worker, on the settings in the environment. Yields its URL."""
    port = free_port()
    with running(web_command("127.0.0.1", port, workers), env={**os.environ, **(environment or {})}):
        wait_until(lambda: httpx.get(f"http://127.0.0.1:{port}/healthz").is_success, "the web server")
        yield f"http://127.0.0.1:{port}"


@contextmanager
def product(*, postgres: bool = True, settings: str = "cmb.settings", redis_url: str = "") -> Iterator[None]:
    """Set Django up in this process, and in its children, on fresh servers. Import models only inside it."""
    with ExitStack() as stack:
        for name in ("DATABASE_URL", "CACHE_URL", "CRDT_FARM"):
            os.environ.pop(name, None)
        os.environ["DJANGO_SETTINGS_MODULE"] = settings
        os.environ["CMB_DATA_DIR"] = stack.enter_context(tempfile.TemporaryDirectory())
        os.environ["REDIS_URL"] = redis_url or stack.enter_context(redis_server())
        for name in ("CMB_LIKES_CEILING", "CMB_CARDS_CEILING"):  # Still counted, but a load test never reaches them.
            os.environ.setdefault(name, str(10**9))
        if postgres:
            tuned = ("shared_buffers=2GB", "max_wal_size=8GB", "random_page_cost=1.1", "maintenance_work_mem=512MB")
            os.environ["DATABASE_URL"] = stack.enter_context(postgres_server(*tuned))
        django.setup()
        from cmb.durability import repair
        from cmb.runtime import startup

        startup.ensure_schema()
        repair.rebuild_indexes(report=lambda _: None)
        yield


def progress(message: str) -> None:
    print(f"... {message}", file=sys.stderr, flush=True)
