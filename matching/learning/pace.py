"""When a person's lists are worth making anew.

pace:{<person>}:<like or pass>   how many they have made in this visit
pace:{<person>}:low              exists for a while after a list ran low
"""

from collections.abc import Callable
from datetime import timedelta
from pathlib import Path

from redis import Redis

from cmb.redis import deferred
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

    def count(self, decisions: int, *, liked: bool, when_due: Callable[[], object]) -> None:
        """Count some likes, or some passes. It can be deferred."""

        def check(total: int) -> None:
            before, period = total - decisions, LIKES_PER_REFILL if liked else PASSES_PER_REFILL
            if (liked and before < EAGER_LIKES) or before // period < total // period:
                when_due()

        key = f"{self.prefix}:{'like' if liked else 'pass'}"
        deferred.call(self.client, _count, [key], [VISIT.seconds, decisions], check)

    def is_due_when_low(self) -> bool:
        return bool(self.client.set(f"{self.prefix}:low", 1, nx=True, ex=REST))

    def forget(self) -> None:
        self.client.unlink(*(f"{self.prefix}:{kind}" for kind in ("like", "pass", "low")))
