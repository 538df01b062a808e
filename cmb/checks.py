"""System checks for the configuration, and (with `--deploy`, and in `serve`) for the Redis that it names."""

from typing import Any

from django.conf import settings
from django.core.checks import CheckMessage, Error, Warning, register
from redis import RedisError
from redis.connection import parse_url

from cmb import environment
from cmb.redis.client import get_client

SHORTEST_SECRET_KEY = 32


@register("cmb")
def check_configuration(**_: Any) -> list[CheckMessage]:
    found: list[CheckMessage] = [
        Error(f"{name} has a value that cannot be used.", hint=f"Set it to {expected}.", id="cmb.E001")
        for name, expected in environment.problems
    ]
    if settings.DATABASES["default"]["ENGINE"].rpartition(".")[2] not in ("sqlite3", "postgresql"):
        found.append(Error("DATABASE_URL names an unsupported database.", hint="Use PostgreSQL.", id="cmb.E002"))
    if _database_address(settings.CACHE_URL) == _database_address(settings.REDIS_URL):
        found.append(
            Error(
                "CACHE_URL and REDIS_URL name the same database, so clearing the cache would erase indexes and jobs.",
                hint="Give CACHE_URL another database number, or leave it unset.",
                id="cmb.E003",
            )
        )
    if len(settings.SECRET_KEY) < SHORTEST_SECRET_KEY:
        hint = f"Use {SHORTEST_SECRET_KEY} random characters or more, or leave it unset to have one generated."
        found.append(Error("CMB_SECRET_KEY is short enough to guess.", hint=hint, id="cmb.E004"))
    return found


@register("cmb", deploy=True)
def check_redis(**_: Any) -> list[CheckMessage]:
    try:
        info = get_client().info()
    except RedisError as error:
        hint = "Start it, or correct REDIS_URL. Until then the feed answers 503."
        return [Warning(f"Redis cannot be reached: {error}", hint=hint, id="cmb.W001")]
    found: list[CheckMessage] = []
    if int(str(info["redis_version"]).split(".")[0]) < 7:
        hint = "Use Redis 7.0 or later, or Valkey."
        found.append(Error(f"Redis {info['redis_version']} is too old.", hint=hint, id="cmb.E005"))
    if info["maxmemory_policy"] != "noeviction":
        hint = "Set `maxmemory-policy noeviction` on the server."
        found.append(Error("Redis may evict indexes and queued jobs.", hint=hint, id="cmb.E006"))
    return found


def _database_address(url: str) -> tuple[object, ...]:
    parts = parse_url(url)  # type: ignore[no-untyped-call]
    host = parts.get("host", "localhost").replace("127.0.0.1", "localhost")
    return parts.get("path"), host, parts.get("port", 6379), parts.get("db", 0)
