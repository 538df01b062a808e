"""The counter that shows whether Redis still holds all that was written to it."""

from pathlib import Path

from redis import Redis

from cmb.redis.scripts import Script

KEY = "mark"
_advance = Script(Path(__file__).with_name("mark.lua"))


def reset(client: Redis, epoch: str) -> None:
    client.hset(KEY, mapping={"epoch": epoch, "count": 0})


def advance(client: Redis, epoch: str, known: int) -> int:
    """The new count, or 0 if Redis is behind `known`."""
    return int(_advance(client, [KEY], [epoch, known]))


def has_reached(client: Redis, epoch: str, known: int) -> bool:
    found_epoch, count = client.hmget(KEY, ["epoch", "count"])
    return found_epoch == epoch.encode() and int(count or 0) >= known
