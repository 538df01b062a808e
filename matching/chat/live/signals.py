"""What processes tell each other about streams, on a Redis channel for each member. Any of it may be lost."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache, partial

from django.conf import settings
from django.db import connection, transaction
from redis import RedisError

from cmb.redis import pubsub
from cmb.redis.client import get_client
from cmb.redis.urls import RedisURL

# A signal is one of these and then its subject: nothing, a match's public id, or a stream's name.
WAKE, TYPING, OPENED, CLOSED = "", "t", "+", "-"
EVERYONE = 0  # No member has this id.


@cache
def _prefix() -> str:
    return f"live:{RedisURL.parse(settings.REDIS_URL).database}:"  # A server's databases share their channels.


def channel_of(member: int) -> str:
    return f"{_prefix()}{member}"


def member_of(channel: str) -> int:
    return int(channel.removeprefix(_prefix()))


def send(signals: Iterable[tuple[int, str]]) -> None:
    with suppress(RedisError):
        pubsub.publish(get_client(), [(channel_of(member), signal) for member, signal in signals])


def wake(members: Iterable[int]) -> None:
    """After the commit, have the members' streams read their logs and check their tokens."""
    signals = [(member, WAKE) for member in members]
    if connection.in_atomic_block:
        transaction.on_commit(partial(send, signals))
    else:
        send(signals)
