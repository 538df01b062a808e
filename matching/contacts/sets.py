"""Each person's hashed contacts as a Redis set of integers, intersected there.

{contacts}:<person>   one hash tag, since any two may be intersected
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

from redis import Redis

from cmb.redis.scripts import Script

# Keeps one script to a few milliseconds, however long the lists.
COMPARISONS_PER_SCRIPT = 50_000
SETS_PER_SCRIPT = 500

_replace = Script(Path(__file__).with_name("sets_replace.lua"))
_count = Script(Path(__file__).with_name("sets_count.lua"))


class ContactSets:
    def __init__(self, client: Redis) -> None:
        self.client = client

    def replace(self, sets: Iterable[tuple[int, Sequence[int]]]) -> None:
        """An empty list removes the person's set. Sorted members are the quickest to add."""
        _replace.many(self.client, [([_key(person)], members) for person, members in sets])

    def owners(self) -> set[int]:
        """It scans the whole keyspace."""
        return {int(key.rpartition(b":")[2]) for key in self.client.scan_iter("{contacts}:*", count=1000)}

    def count_shared(self, person: int, others: Sequence[int]) -> list[int]:
        counts: list[int] = []
        while rest := others[len(counts) : len(counts) + SETS_PER_SCRIPT]:
            counts += _count(self.client, [_key(person), *map(_key, rest)], [COMPARISONS_PER_SCRIPT])
        return counts


def _key(person: int) -> str:
    return f"{{contacts}}:{person}"
