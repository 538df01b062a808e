"""Script calls that can wait for each other, so that all that follows a commit costs one round trip."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import hiredis
from redis import Redis, RedisError, ResponseError
from redis.exceptions import NoScriptError, RedisClusterException

from cmb.redis import connections
from cmb.redis.scripts import Argument, Script

logger = logging.getLogger(__name__)


class _Call(NamedTuple):
    client: Redis
    script: Script
    keys: Sequence[str]
    args: Sequence[Argument]
    then: Callable[[Any], object] | None

    def command(self) -> tuple[Any, ...]:
        return "EVALSHA", self.script.digest, len(self.keys), *self.keys, *self.args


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
        replies = _send(calls)
    except RedisError, RedisClusterException:
        return
    for one, reply in zip(calls, replies, strict=True):
        try:
            if reply is _UNSENT or isinstance(reply, NoScriptError):
                call(*one)
            elif one.then and not isinstance(reply, Exception):
                one.then(reply)
        except RedisError, RedisClusterException:
            continue  # An outage has its own alerts.
        except Exception:
            logger.exception("What follows a call to Redis failed")


_UNSENT = object()


def _send(calls: list[_Call]) -> list[Any]:
    client: Any = calls[0].client
    if type(client) is not Redis:
        # A Cluster's pipeline finds each node by a key.
        pipeline = client.pipeline(transaction=False)
        for one in calls:
            if one.keys:
                pipeline.execute_command(*one.command())
        keyed = iter(pipeline.execute(raise_on_error=False))
        return [next(keyed) if one.keys else _UNSENT for one in calls]
    connection = connections.borrow(client.connection_pool)
    try:
        packed = b"".join(hiredis.pack_command(one.command()) for one in calls)
        connection.send_packed_command([packed], check_health=False)
        return [_reply(connection) for _ in calls]
    except BaseException:
        connection.disconnect()  # Its next user must not read these replies.
        raise
    finally:
        connections.give_back(client.connection_pool, connection)


def _reply(connection: Any) -> Any:
    try:
        return connection.read_response()
    except ResponseError as error:
        return error
