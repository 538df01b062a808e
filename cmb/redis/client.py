"""Redis clients with an explicit timeout and no retries, so that a failure is quick and no script runs twice."""

from functools import cache
from typing import Any, cast

from django.conf import settings
from django.utils.functional import SimpleLazyObject
from redis import Connection, Redis, Sentinel, SSLConnection
from redis.backoff import NoBackoff
from redis.cluster import ClusterNode
from redis.retry import Retry

from cmb.redis.breaker import with_breaker
from cmb.redis.cluster import Cluster
from cmb.redis.urls import RedisURL


def connect(url: str, *, timeout: float | None = 1.0) -> Redis:
    """A new client, which connects on first use. Replies are bytes, in RESP2's shapes."""
    parsed = RedisURL.parse(url)
    options: dict[str, Any] = {"socket_timeout": timeout, "socket_connect_timeout": 1.0, "protocol": 2}
    options["retry"] = Retry(NoBackoff(), 0)
    if parsed.kind == "server":
        return _guarded(Redis.from_url(url, **options))
    options |= {**parsed.options, "ssl": parsed.tls}
    if parsed.kind == "sentinel":
        watchers = {name: options.pop(f"sentinel_{name}", None) for name in ("username", "password")}
        sentinels: Any = Sentinel(parsed.nodes, sentinel_kwargs={**options, **watchers, "socket_timeout": 1.0})
        return _guarded(sentinels.master_for(parsed.service, db=parsed.database, **options))
    # The seeds stay known, since their names may lead to new machines when all the old ones have gone.
    options |= {"dynamic_startup_nodes": False, "require_full_coverage": False}
    options["connection_class"] = with_breaker(SSLConnection if parsed.tls else Connection)
    seeds = [ClusterNode(*at) for at in parsed.nodes]  # type: ignore[no-untyped-call]
    return cast(Redis, SimpleLazyObject(lambda: Cluster(startup_nodes=seeds, **options)))


def _guarded(client: Redis) -> Redis:
    pool = client.connection_pool
    pool.connection_class = with_breaker(pool.connection_class)
    return client


@cache
def get_client() -> Redis:
    """The client that requests and jobs share."""
    return connect(settings.REDIS_URL, timeout=settings.REDIS_TIMEOUT)


@cache
def get_bulk_client() -> Redis:
    """The client for loads and rebuilds, which would rather wait than fail."""
    return connect(settings.REDIS_URL, timeout=60)


def primaries(client: Any) -> dict[str, Redis]:
    """For commands such as INFO: a client of each primary of a Cluster by its address, or else the one client."""
    if not isinstance(client, Cluster):
        return {"primary": client}
    client.ping()  # A failure makes it ask for the Cluster's layout again, which a failed INFO on a node would not.
    nodes = client.get_primaries()  # type: ignore[no-untyped-call]
    return {node.name: client.get_redis_connection(node) for node in nodes}
