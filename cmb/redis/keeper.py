"""Runs the embedded Redis, restarts it if it dies, and stops it once its last user has gone."""

import fcntl
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from cmb.redis import append_only
from cmb.runtime.locks import file_lock, is_locked


def keep(program: str, folder: Path, address: str) -> None:
    unused = threading.Event()
    users = (folder / "users.lock").open("ab")

    def await_last_user() -> None:
        fcntl.flock(users, fcntl.LOCK_EX)  # Held until this process ends, so that newcomers wait for a new keeper.
        unused.set()

    threading.Thread(target=await_last_user, daemon=True).start()
    # The server inherits `server.lock`, so one that outlived an earlier keeper is adopted rather than doubled.
    server = None
    while not unused.is_set():
        if server.poll() is not None if server else not is_locked(folder / "server.lock"):
            # Damaged files make some versions refuse to run, and others crash.
            if server and server.returncode and not append_only.repair(program, folder) and server.returncode > 0:
                sys.exit(1)  # It refused to run, and would again. The log says why.
            server = _start(program, folder, address)
        unused.wait(0.25)
    _stop(folder, server)


def _start(program: str, folder: Path, address: str) -> subprocess.Popen[bytes]:
    options = {
        "port": "0",
        "unixsocket": address,
        "unixsocketperm": "600",
        "dir": str(folder),
        "pidfile": str(folder / "redis.pid"),
        "appendonly": "yes",
        "save": "",
        "maxmemory-policy": "noeviction",
    }
    arguments = [part for name, value in options.items() for part in (f"--{name}", value)]
    with file_lock(folder / "server.lock") as lock:
        return subprocess.Popen([program, *arguments], pass_fds=[lock.fileno()])


def _stop(folder: Path, server: subprocess.Popen[bytes] | None) -> None:
    if server:
        server.terminate()
        with suppress(subprocess.TimeoutExpired):
            server.wait(60)
        server.kill()  # It refuses to stop when it cannot save, as when its folder was deleted.
        return
    with suppress(FileNotFoundError, ProcessLookupError):
        while is_locked(folder / "server.lock"):
            os.kill(int((folder / "redis.pid").read_text()), signal.SIGTERM)
            time.sleep(0.05)


if __name__ == "__main__":
    keep(sys.argv[1], Path(sys.argv[2]), sys.argv[3])
