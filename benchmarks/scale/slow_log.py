"""The longest that one command or script holds Redis."""

from operator import itemgetter
from typing import Any

from benchmarks.figures import Figure
from benchmarks.servers import progress
from cmb.redis.client import get_bulk_client


class SlowLog:
    def __init__(self) -> None:
        self.redis: Any = get_bulk_client()
        self.redis.config_set("slowlog-log-slower-than", 500)
        self.redis.config_set("slowlog-max-len", 10_000_000)
        self.redis.slowlog_reset()
        self.milliseconds = 0.0

    def read(self) -> None:
        # Reading and emptying the log are slow, and are not the product's.
        entries = [entry for entry in self.redis.slowlog_get(-1) if not entry["command"].startswith(b"SLOWLOG")]
        for entry in sorted(entries, key=itemgetter("duration"))[-3:]:
            progress(f"Redis took {entry['duration'] / 1000:.1f} ms for {entry['command'][:80]}")
            self.milliseconds = max(self.milliseconds, entry["duration"] / 1000)
        self.redis.slowlog_reset()

    def figure(self, when: str) -> Figure:
        self.read()
        return Figure.at_most(f"Longest Redis command or script, {when}", "ms", self.milliseconds, 10)
