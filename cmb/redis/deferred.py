"""Script calls that can wait for each other, so that all that follows a commit costs one round trip."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from redis import Redis, RedisError

from cmb.redis import shards
from cmb.redis.scripts import Argument, Script

logger = logging.getLogger(__name__)


class _Call(NamedTuple):
    client: Redis
    script: Script
    keys: Sequence[str]
    args: Sequence[Argument]
    then: Callable[[Any], object] | None


_waiting: ContextVar[list[_Call] | None] = ContextVar("waiting_calls", default=None)


def call(
    client: Redis,
    script: Script,
    keys: Sequence[str],
    args: Sequence[Argument],
    then: Callable[[Any], object] | None = None,
) -> None:
    """Run the script now, or at the end of `together`. `then` gets its reply."""
    if (waiting := _waiting.get()) is not None:
        waiting.append(_Call(client, script, keys, args, then))
        return
    reply = script(client, keys, args)
    if then:
        then(reply)


@contextmanager
def together() -> Iterator[None]:
    """For calls that may be lost: one that fails at the end fails neither the others nor the caller."""
    waiting: list[_Call] = []
    outside = _waiting.set(waiting)
    try:
        yield
    finally:
        _waiting.reset(outside)
        if waiting:
            _finish(waiting)


def _finish(calls: list[_Call]) -> None:
    try:
        replies = shards.scatter(calls[0].client, [shards.script_call(one.script, one.keys, one.args) for one in calls])
    except RedisError:
        return  # An outage has its own alerts.
    for one, reply in zip(calls, replies, strict=True):
        try:
            if one.then and not isinstance(reply, RedisError):
                one.then(reply)
        except RedisError:
            continue
        except Exception:
            logger.exception("What follows a call to Redis failed")
