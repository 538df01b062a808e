"""redis-py's Cluster client, made to fail as a single server's does: at the call, and with a RedisError."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from redis import RedisCluster
from redis.exceptions import ClusterError, RedisClusterException


@contextmanager
def _as_redis_error() -> Iterator[None]:
    try:
        yield
    except RedisClusterException as error:
        if "same key slot" in str(error):
            raise  # The caller's fault, which must not pass for an outage.
        raise ClusterError(str(error)) from error


class Cluster(RedisCluster):
    def __init__(self, **options: Any) -> None:
        with _as_redis_error():
            super().__init__(**options)

    def execute_command(self, *args: Any, **options: Any) -> Any:
        with _as_redis_error():
            return super().execute_command(*args, **options)  # type: ignore[no-untyped-call]

    def mget(self, keys: Any, *args: Any) -> Any:
        """Across slots too, as the cache needs."""
        with _as_redis_error():
            return self.mget_nonatomic(keys, *args)

    def pipeline(self, transaction: Any = None, shard_hint: Any = None) -> Any:
        pipeline: Any = super().pipeline(transaction, shard_hint)  # type: ignore[no-untyped-call]
        pipeline.execute = _as_redis_error()(pipeline.execute)
        return pipeline
