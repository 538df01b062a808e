"""Each person's hashed contacts as a Redis set of integers, intersected there.

contacts{<shard>}:<person>   the shard follows from the id
contacts{<shard>}copy        exists only inside a script

A Cluster intersects only the keys of one slot, so there each shard that is asked gets a copy of the one person's set.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from redis import Redis

from cmb.redis import shards
from cmb.redis.scripts import Argument, Script, execute
from cmb.redis.shards import TAGS

VERSION = 2
KEYS = ["contacts{*", "{contacts}:*"]
# Keeps one script to a few milliseconds, however long the lists.
COMPARISONS_PER_SCRIPT = 50_000
SETS_PER_SCRIPT = 500

_replace = Script(Path(__file__).with_name("sets_replace.lua"))
_count = Script(Path(__file__).with_name("sets_count.lua"))
_copy_and_count = Script(Path(__file__).with_name("sets_copy.lua"), Path(__file__).with_name("sets_count.lua"))


class ContactSets:
    def __init__(self, client: Redis) -> None:
        self.client = client

    def replace(self, sets: Iterable[tuple[int, Sequence[int]]]) -> None:
        """An empty list removes the person's set. Sorted members are the quickest to add."""
        shards.run_each(self.client, _replace, [([key_of(one)], members) for one, members in sets])

    def owners(self) -> set[int]:
        """It scans the whole keyspace."""
        return {int(key.rpartition(b":")[2]) for key in self.client.scan_iter("contacts{*}:*", count=1000)}

    def count_shared(self, person: int, others: Sequence[int]) -> list[int]:
        if others and shards.is_cluster(self.client):
            found = self._count_by_shard(person, others)
            return [found.get(one, 0) for one in others]
        counts: list[int] = []
        while rest := others[len(counts) : len(counts) + SETS_PER_SCRIPT]:
            counts += _count(self.client, [key_of(person), *map(key_of, rest)], [COMPARISONS_PER_SCRIPT])
        return counts

    def _count_by_shard(self, person: int, others: Sequence[int]) -> dict[int, int]:
        if not (dump := execute(self.client, "DUMP", key_of(person))):
            return {}
        args: list[Argument] = [COMPARISONS_PER_SCRIPT, dump]
        counts: dict[int, int] = {}
        while waiting := [one for one in others if one not in counts]:
            by_tag = defaultdict(list)
            for one in waiting:
                by_tag[TAGS[one % len(TAGS)]].append(one)
            keys = ([f"contacts{tag}copy", *map(key_of, some[:SETS_PER_SCRIPT])] for tag, some in by_tag.items())
            replies = shards.run_each(self.client, _copy_and_count, [(some, args) for some in keys])
            for some, reply in zip(by_tag.values(), replies, strict=True):
                counts.update(zip(some, reply or (), strict=False))
            if None in replies:  # During an upgrade, an older Redis cannot read a newer one's DUMP.
                args = [COMPARISONS_PER_SCRIPT, "", *execute(self.client, "SMEMBERS", key_of(person))]
        return counts


def key_of(person: int) -> str:
    return f"contacts{TAGS[person % len(TAGS)]}:{person}"
