"""The counter that shows whether Redis still holds all that was written to it.

mark, mark:<n>   hash of epoch, count and beat. Each primary of a Cluster holds a copy, as each can lose writes alone.

The first key gives out the counts and the others follow it, so one number in SQL serves for all.
The beat runs the other way, from SQL to the first key, and shows whether SQL still holds all that Redis has seen.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from redis import Redis
from redis.crc import key_slot

from cmb.redis.cluster import Cluster
from cmb.redis.scripts import Script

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

    def advance(self, known: int) -> int:
        """The new count, or 0 if any primary is behind `known`."""
        reached = int(_advance(self.client, self.keys[:1], [self.epoch, known]))
        followed = reached and all(_advance(self.client, [key], [self.epoch, known, reached]) for key in self.keys[1:])
        return reached if followed else 0

    def note_beat(self, beat: int) -> None:
        self.client.hset(self.keys[0], f"beat:{self.epoch}", str(beat))

    def agrees_with(self, known: int, beat: int) -> bool:
        """Whether every primary has reached the count `known`, and none has seen a later beat."""
        found = (self.client.hmget(key, ["epoch", "count", f"beat:{self.epoch}"]) for key in self.keys)
        return all(
            epoch == self.epoch.encode() and int(reached or 0) >= known and int(seen or 0) <= beat
            for epoch, reached, seen in found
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
