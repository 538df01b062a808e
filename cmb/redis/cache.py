"""Lets django-redis use every kind of Redis URL."""

from functools import cache
from typing import Any

from django.conf import settings
from django_redis.client import DefaultClient
from redis import Redis

from cmb.redis.client import connect
from cmb.redis.keys import delete_matching
from cmb.redis.urls import RedisURL


class Client(DefaultClient):  # type: ignore[misc]
    def connect(self, index: int = 0) -> Redis:
        return _shared_client(self._server[index])

    def clear(self, client: Any = None) -> None:
        """A Cluster has one database, which the cache may share with the indexes: remove only its own keys."""
        if RedisURL.parse(self._server[0]).kind == "cluster":
            delete_matching(self.connect(), f"{self._backend.key_prefix}:*")
        else:
            super().clear(client)


@cache
def _shared_client(url: str) -> Redis:
    """Django makes a cache object for each thread."""
    return connect(url, timeout=settings.REDIS_TIMEOUT)
