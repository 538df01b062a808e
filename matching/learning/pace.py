"""When a person's lists are worth making anew.

pace:{<person>}:<like or pass>   how many they have made in this visit
pace:{<person>}:low              exists for a while after a list ran low
"""

from datetime import timedelta
from pathlib import Path

from redis import Redis

from cmb.redis.scripts import Script

VISIT = timedelta(minutes=30)
# A short list runs low at every deal, and refilling it leads to another deal.
REST = timedelta(seconds=30)
EAGER_LIKES, LIKES_PER_REFILL, PASSES_PER_REFILL = 5, 3, 10

_count = Script(Path(__file__).with_name("pace_count.lua"))


class Pace:
    def __init__(self, client: Redis, person: int) -> None:
        self.client = client
        self.prefix = f"pace:{{{person}}}"

    def is_due_after_decision(self, liked: bool) -> bool:
        count: int = _count(self.client, [f"{self.prefix}:{'like' if liked else 'pass'}"], [VISIT.seconds])
        return (count <= EAGER_LIKES or count % LIKES_PER_REFILL == 0) if liked else count % PASSES_PER_REFILL == 0

    def is_due_when_low(self) -> bool:
        return bool(self.client.set(f"{self.prefix}:low", 1, nx=True, ex=REST))

    def forget(self) -> None:
        self.client.unlink(*(f"{self.prefix}:{kind}" for kind in ("like", "pass", "low")))
