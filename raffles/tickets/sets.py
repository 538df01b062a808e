"""A raffle's entries in the set store: one set for each weight, one member for each entry."""

import secrets
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from crdt import Store


class Totals(NamedTuple):
    entries: int
    tickets: int

    def __str__(self) -> str:
        entries, tickets = "entry" if self.entries == 1 else "entries", "ticket" if self.tickets == 1 else "tickets"
        return f"{self.entries:,} {entries}, worth {self.tickets:,} {tickets}"


class TicketSets:
    """Members are `<entrant>:<trigger>:<occurrence>`. Every method may raise `crdt.Unavailable`."""

    def __init__(self, store: Store, raffle_id: int, weights: Sequence[int]) -> None:
        self.store = store
        self.weights = weights
        self.keys = [b"raffle:%d:%d" % (raffle_id, weight) for weight in weights]

    def write(self, entries: Iterable[tuple[str, int, int, bool]]) -> None:
        """Takes (member, weight, version, live). The highest version wins, whatever the order of arrival."""
        key_of = dict(zip(self.weights, self.keys, strict=True))
        added: list[tuple[bytes, str, int]] = []
        removed: list[tuple[bytes, str, int]] = []
        for member, weight, version, live in entries:
            (added if live else removed).append((key_of[weight], member, version))
        if added:
            self.store.insert(added)
        if removed:
            self.store.delete(removed)

    def totals(self) -> Totals:
        sizes = self.store.count(self.keys)
        return Totals(sum(sizes), self._tickets(sizes))

    def pick(self, times: int = 1, below: Callable[[int], int] = secrets.randbelow) -> list[str]:
        """Independent picks of an entry, by weight. There are fewer if the sets are empty, or shrink meanwhile."""
        sizes = self.store.count(self.keys)
        if not (tickets := self._tickets(sizes)):
            return []
        found = self.store.nth([self._place(below(tickets), sizes) for _ in range(times)])
        return [record.member.decode() for record in found if record]

    def drop(self) -> None:
        self.store.drop(self.keys)

    def _tickets(self, sizes: Sequence[int]) -> int:
        return sum(map(int.__mul__, self.weights, sizes, strict=False))

    def _place(self, ticket: int, sizes: Sequence[int]) -> tuple[bytes, int]:
        for key, weight, size in zip(self.keys, self.weights, sizes, strict=True):
            if ticket < weight * size:
                return key, ticket // weight
            ticket -= weight * size
        raise ValueError("The ticket is past the last one.")
