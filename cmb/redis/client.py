"""Redis clients with an explicit timeout and no retries, so that a failure is quick and no script runs twice."""

from functools import cache

from django.conf import settings
from redis import Redis
from redis.backoff import NoBackoff
from redis.retry import Retry


def connect(url: str, *, timeout: float | None = 1.0) -> Redis:
    """A new client. Replies are bytes, in RESP2's shapes."""
    return Redis.from_url(
        url, socket_timeout=timeout, socket_connect_timeout=1.0, retry=Retry(NoBackoff(), 0), protocol=2
    )


@cache
def get_client() -> Redis:
    """The client that requests and jobs share."""
    return connect(settings.REDIS_URL, timeout=settings.REDIS_TIMEOUT)


@cache
def get_bulk_client() -> Redis:
    """The client for loads and rebuilds, which would rather wait than fail."""
    return connect(settings.REDIS_URL, timeout=60)
