"""Spares callers the wait for a Redis that hangs, which would otherwise tie up every thread of the web server."""

from time import monotonic
from typing import Any

from redis.exceptions import ConnectionError as RedisConnectionError
from redis.exceptions import TimeoutError as RedisTimeoutError

REST_SECONDS = 2.0


def with_breaker(connection_class: Any) -> Any:
    """After a timeout, connections of the returned class fail at once, but for one trial in every `REST_SECONDS`."""
    next_trial: dict[str, float] = {}

    class Connection(connection_class):  # type: ignore[misc]
        def __init__(self, **options: Any) -> None:
            super().__init__(**options)
            self._server = f"{options.get('host')}:{options.get('port')}"  # A Cluster's nodes hang one by one.

        def connect(self) -> None:
            """The pool calls this whenever it lends a connection."""
            if due := next_trial.get(self._server):
                if monotonic() < due:
                    raise RedisConnectionError("Redis has not answered since an earlier call timed out")
                self._rest()
            try:
                super().connect()
            except RedisTimeoutError:
                self._rest()
                raise

        def read_response(self, *args: Any, **options: Any) -> Any:
            try:
                reply = super().read_response(*args, **options)
            except RedisTimeoutError:
                self._rest()
                raise
            next_trial.pop(self._server, None)
            return reply

        def _rest(self) -> None:
            next_trial[self._server] = monotonic() + REST_SECONDS

    return Connection
