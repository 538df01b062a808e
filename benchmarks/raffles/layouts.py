"""The usual ways to count weighted entries and pick one, each in its best form."""

import secrets
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from cmb.sql import Statement
from crdt import Record, Store

Entries = Sequence[tuple[str, int]]  # member, weight
PAGE = 100_000


class LayoutA:
    """A member for each ticket."""

    def __init__(self, store: Store, key: str, entries: Entries) -> None:
        self.store, self.key = store, key
        for start in range(0, len(entries), 5000):
            some = enumerate(entries[start : start + 5000], start)
            store.insert((key, f"{member}:{n}", time) for time, (member, weight) in some for n in range(weight))

    def count(self) -> int:
        return self.store.count([self.key])[0]

    def pick(self) -> str:
        record = self.store.random([self.key])[0]
        return record.member.decode().rpartition(":")[0] if record else ""


class LayoutB:
    """A member for each entry, with its weight as the score."""

    def __init__(self, store: Store, key: str, entries: Entries) -> None:
        self.store, self.key = store, key
        store.insert((key, member, weight) for member, weight in entries)

    def read(self) -> list[Record]:
        records = page = self.store.select([self.key], limit=PAGE)[0]
        while len(page) == PAGE:
            page = self.store.select([self.key], limit=PAGE, start=page[-1].cursor)[0]
            records += page
        return records

    def count(self) -> int:
        return int(sum(record.score for record in self.read()))

    def pick(self) -> str:
        records = self.read()
        running = list(accumulate(record.score for record in records))
        return records[bisect_right(running, secrets.randbelow(int(running[-1])))].member.decode()


class SqlAlone:
    """SUM, and a running total that stops at the chosen ticket, over the product's own table."""

    _sum = Statement("SELECT sum(weight) FROM raffles_entry WHERE raffle_id = :raffle AND live")
    _running = Statement("""
        SELECT entrant_id || ':' || (SELECT key FROM raffles_trigger WHERE id = trigger_id) || ':' || occurrence
        FROM raffles_entry WHERE id = (SELECT id FROM (
            SELECT id, sum(weight) OVER (ORDER BY id ROWS UNBOUNDED PRECEDING) AS running
            FROM raffles_entry WHERE raffle_id = :raffle AND live) totals WHERE running > :ticket LIMIT 1)""")

    def __init__(self, raffle_id: int) -> None:
        self.raffle_id = raffle_id

    def count(self) -> int:
        return int(self._sum.rows(raffle=self.raffle_id)[0][0])

    def pick(self) -> str:
        return str(self._running.rows(raffle=self.raffle_id, ticket=secrets.randbelow(self.count()))[0][0])
