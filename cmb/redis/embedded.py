"""A private Redis that runs for as long as any process is attached to its folder.

Each attached process holds a shared lock on `users.lock`. A keeper process (`cmb.redis.keeper`) runs the server
and stops it when it can take that lock alone, which also happens when the last user is killed.
"""

import atexit
import fcntl
import hashlib
import logging
import os
import socket
import subprocess
import sys
import time
from functools import cache
from pathlib import Path
from typing import IO

from django.core.exceptions import ImproperlyConfigured

from cmb.redis import append_only
from cmb.runtime.locks import file_lock, is_locked
from cmb.runtime.programs import find_program

logger = logging.getLogger(__name__)

LONGEST_SOCKET_PATH = 100


def socket_path(folder: Path) -> Path:
    inside = folder / "redis.sock"
    if len(os.fsencode(inside)) <= LONGEST_SOCKET_PATH:
        return inside
    # Not TMPDIR: every process must arrive at the same short path.
    private = Path(f"/tmp/cmb-{os.getuid()}")
    private.mkdir(mode=0o700, exist_ok=True)
    found = private.lstat()
    if found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise ImproperlyConfigured(f"{private} is open to other users. Remove it, or use a shorter CMB_DATA_DIR.")
    return private / f"{hashlib.sha256(os.fsencode(folder)).hexdigest()[:20]}.sock"


@cache
def attach(folder: Path) -> None:
    """Start the folder's Redis unless it is running, and keep it running until this process ends."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    membership = (folder / "users.lock").open("ab")
    fcntl.flock(membership, fcntl.LOCK_SH)  # Waits while a keeper is shutting down.
    atexit.register(_detach, folder, membership)
    address = socket_path(folder)
    with file_lock(folder / "start.lock"):
        if is_first := not is_locked(folder / "keeper.lock"):
            _start_keeper(folder, address)
    while not _answers(address):
        if not is_locked(folder / "keeper.lock"):
            log = (folder / "redis.log").read_text(errors="replace").splitlines()[-5:]
            raise ImproperlyConfigured("\n".join([f"the embedded Redis in {folder} did not start:", *log]))
        time.sleep(0.005)
    if is_first:
        for line in (folder / "redis.log").read_text(errors="replace").splitlines():
            if line.startswith(append_only.NOTICE):
                logger.warning(line)


def _start_keeper(folder: Path, address: Path) -> None:
    command = [sys.executable, "-m", "cmb.redis.keeper", str(find_program("redis-server")), str(folder), str(address)]
    with file_lock(folder / "keeper.lock") as lock, (folder / "redis.log").open("wb") as log:
        # The keeper inherits the lock. Its own session spares it the Ctrl-C that is meant for its users.
        subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, pass_fds=[lock.fileno()], start_new_session=True
        )


def _answers(address: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        try:
            probe.connect(str(address))
            probe.sendall(b"PING\r\n")
            return probe.recv(64).startswith(b"+PONG")
        except OSError:
            return False


def _detach(folder: Path, membership: IO[bytes]) -> None:
    """Leave, and as the last user wait until Redis has saved and stopped."""
    membership.close()
    if not folder.exists():
        return
    time.sleep(0.02)  # Lets a waiting keeper take the lock.
    while is_locked(folder / "users.lock"):
        time.sleep(0.005)
