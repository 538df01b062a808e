"""The counter that shows whether Redis still holds all that was written to it.

mark, mark:<n>   hash of epoch, count and beat. Each primary of a Cluster holds a copy, as each can lose writes alone.

The copies are kept level, so one number in SQL serves for all but those that were down when it last rose.
The beat runs the other way, from SQL to the first key, and shows whether SQL still holds all that Redis has seen.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from redis import Redis, RedisError
from redis.crc import key_slot

from cmb.redis.cluster import Cluster
from cmb.redis.scripts import Script
from cmb.redis.shards import command, gather, scatter, script_call

KEY = "mark"
_advance = Script(Path(__file__).with_suffix(".lua"))


@dataclass(frozen=True)
class Watermark:
    client: Redis
    epoch: str
    keys: Sequence[str]

    def start_at(self, first: int) -> None:
        for key in self.keys:
            self.client.delete(key)
            self.client.hset(key, mapping={"epoch": self.epoch, "count": first})

    def advance(self, known: Mapping[str, int]) -> dict[str, int]:
        """The new count of each of these keys, or 0 if it is behind what is known. Those that are down are left out."""
        replies = scatter(self.client, [script_call(_advance, [key], [self.epoch, at]) for key, at in known.items()])
        counts = {key: reply for key, reply in zip(known, replies, strict=True) if not isinstance(reply, RedisError)}
        if not counts:
            raise replies[0]
        return counts

    def level(self, counts: Mapping[str, int]) -> dict[str, int]:
        """Bring counts that `advance` gave up to the highest of them. One that is behind stays so, and gives 0."""
        highest = max(counts.values())
        lower = {key: at for key, at in counts.items() if 0 < at < highest}
        calls = [script_call(_advance, [key], [self.epoch, at, highest]) for key, at in lower.items()]
        replies = gather(self.client, calls)
        return {**counts, **{key: reply and highest for key, reply in zip(lower, replies, strict=True)}}

    def note_beat(self, beat: int) -> None:
        self.client.hset(self.keys[0], f"beat:{self.epoch}", str(beat))

    def agrees_with(self, known: Mapping[str, int], beat: int) -> bool:
        """Whether every key has reached its known count, and none has seen a later beat."""
        found = gather(self.client, [command("HMGET", key, "epoch", "count", f"beat:{self.epoch}") for key in known])
        return all(
            epoch == self.epoch.encode() and int(reached or 0) >= due and int(seen or 0) <= beat
            for due, (epoch, reached, seen) in zip(known.values(), found, strict=True)
        )


def missing_keys(client: Any, keys: Sequence[str]) -> list[str]:
    """A new key on each primary that holds none of these."""
    if not isinstance(client, Cluster):
        return []
    layout: Any = client.cluster_slots()

    def primary_of(key: str) -> object:
        slot = key_slot(key.encode())
        return next((nodes["primary"] for (first, last), nodes in layout.items() if first <= slot <= last), None)

    uncovered = {nodes["primary"] for nodes in layout.values()} - {primary_of(key) for key in keys}
    candidates = (f"{KEY}:{number}" for number in count())
    return [next(key for key in candidates if primary_of(key) == primary) for primary in uncovered]
