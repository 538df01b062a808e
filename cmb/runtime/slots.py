"""Bounds work that takes much memory, across all the processes that share a data folder."""

import fcntl
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings

from cmb.errors import OverloadedError

MOST_WAITING = 6  # In one process, where each holds a request's thread.
_POLL_SECONDS = 0.01


class Slots:
    """Each slot is a locked file, which the kernel frees if its holder dies."""

    def __init__(self, name: str, count: int, *, wait_seconds: float) -> None:
        self.name, self.count, self.wait_seconds = name, count, wait_seconds
        self._room = threading.Semaphore(MOST_WAITING)

    @contextmanager
    def taken(self) -> Iterator[None]:
        """Raises `OverloadedError` if none comes free in time."""
        if not self._room.acquire(blocking=False):
            raise OverloadedError
        try:
            deadline = time.monotonic() + self.wait_seconds
            while True:
                for number in range(self.count):
                    with (settings.DATA_DIR / f"{self.name}-{number}.lock").open("ab") as file:
                        try:
                            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                        except BlockingIOError:
                            continue
                        yield
                        return
                if time.monotonic() >= deadline:
                    raise OverloadedError
                time.sleep(_POLL_SECONDS)
        finally:
            self._room.release()


PASSWORD_HASHING = Slots("passwords", 2, wait_seconds=3)  # Argon2 takes 100 MiB.
