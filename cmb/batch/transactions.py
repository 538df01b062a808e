"""Transactions for bulk writes beside live traffic."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction

# SQLite has one writer, and those who wait for it poll: every 25 ms at most during their first 128 ms.
SQLITE_TURN_SECONDS = 0.075
SQLITE_PAUSE_SECONDS = 0.026

# A plan made while a table was still empty would scan it for the rest of the load. Commits need not wait for the
# disk: the one that records the load as done does, and that covers them all.
POSTGRESQL_SETTINGS = (
    "SET LOCAL enable_seqscan = off; SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off;"
    " SET LOCAL synchronous_commit = off"
)


class ShortTransactions:
    """Call it for each transaction. On SQLite it leaves a pause now and then, in which waiting requests can write."""

    def __init__(self) -> None:
        self.turn_began = self.last_commit = 0.0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        if connection.vendor == "sqlite":
            self._give_way()
        with transaction.atomic():
            if connection.vendor == "postgresql":
                with connection.cursor() as cursor:
                    cursor.execute(POSTGRESQL_SETTINGS)
            transaction.on_commit(self._note_commit)
            yield

    def _note_commit(self) -> None:
        self.last_commit = time.monotonic()

    def _give_way(self) -> None:
        remaining = self.last_commit + SQLITE_PAUSE_SECONDS - time.monotonic()
        if remaining <= 0 or self.last_commit - self.turn_began >= SQLITE_TURN_SECONDS:
            time.sleep(max(remaining, 0))
            self.turn_began = time.monotonic()
