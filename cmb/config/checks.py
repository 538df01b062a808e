"""System checks for the configuration, and (with `--deploy`, and in `serve`) for the Redis that it names."""

from typing import Any

from django.apps import apps
from django.conf import settings
from django.core.checks import CheckMessage, Error, Warning, register
from django.core.exceptions import ImproperlyConfigured
from django.utils.module_loading import import_string
from redis import RedisError
from redis.exceptions import NoPermissionError, RedisClusterException

from cmb import mail, routes
from cmb.api.reference import reference
from cmb.config import environment
from cmb.redis.client import get_client, primaries
from cmb.redis.urls import RedisURL

SHORTEST_SECRET_KEY = 32


def require_usable_configuration() -> None:
    """At every start, since web servers and some commands run no checks and would go on with the defaults."""
    _stop_for(check_configuration())


def require_usable_redis() -> None:
    _stop_for(check_redis_user())


def _stop_for(errors: list[CheckMessage]) -> None:
    if errors:
        raise ImproperlyConfigured("\n".join(f"{error.msg} {error.hint} ({error.id})" for error in errors))


def check_configuration(**_: Any) -> list[CheckMessage]:
    found: list[CheckMessage] = [
        Error(f"{name} has a value that cannot be used.", hint=f"Set it to {expected}.", id="cmb.E001")
        for name, expected in environment.problems
    ]
    if str(settings.DATABASES["default"]["ENGINE"]).rpartition(".")[2] not in ("sqlite3", "postgresql"):
        found.append(Error("DATABASE_URL names an unsupported database.", hint="Use PostgreSQL.", id="cmb.E002"))
    cache = RedisURL.parse(settings.CACHE_URL)
    if cache.kind != "cluster" and cache.is_same_database(RedisURL.parse(settings.REDIS_URL)):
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


@register("cmb")
def check_additions(**_: Any) -> list[CheckMessage]:
    """What a project adds, and would otherwise miss only in a request."""
    found: list[CheckMessage] = [
        Warning(
            f"The package {app.name} has an api/urls.py, which is not served.",
            hint="If it was written for cmb, give it an api/reference.toml, even an empty one.",
            id="cmb.W020",
        )
        for app in apps.get_app_configs()
        if routes.is_held_back(app)
    ]
    for name in settings.MIDDLEWARE:
        try:
            import_string(name)
        except ImportError as error:
            hint = "Correct it in CMB_EXTRA_MIDDLEWARE or MIDDLEWARE."
            found.append(Error(f"The middleware {name!r} cannot be imported: {error}", hint=hint, id="cmb.E020"))
    try:
        reference()
    except ImproperlyConfigured as error:
        found.append(Error(str(error), id="cmb.E021"))
    return found


@register("cmb")
def check_redis_user(**_: Any) -> list[CheckMessage]:
    """Redis 7 gives a new user no channels, and every job is announced on one."""
    if settings.EMBEDDED_REDIS_FOLDER:
        return []
    try:
        get_client().publish("check", "")
    except NoPermissionError as error:
        hint = "Allow it every channel: ACL SETUSER name allchannels +@pubsub."
        return [Error(f"The user in REDIS_URL may not publish, so no job can be queued: {error}.", hint, id="cmb.E008")]
    except RedisError, RedisClusterException:
        pass  # An outage stops nothing from starting. `check_redis` warns of it.
    return []


@register("cmb", deploy=True)
def check_redis(**_: Any) -> list[CheckMessage]:
    try:
        infos: list[Any] = [node.info() for node in primaries(get_client()).values()]
    except RedisError as error:
        hint = "Start it, or correct REDIS_URL. Until then the feed answers 503."
        return [Warning(f"Redis cannot be reached: {error}", hint=hint, id="cmb.W001")]
    found: list[CheckMessage] = []
    if old := [info["redis_version"] for info in infos if int(str(info["redis_version"]).split(".")[0]) < 7]:
        found.append(Error(f"Redis {old[0]} is too old.", hint="Use Redis 7.0 or later, or Valkey.", id="cmb.E005"))
    if any(info["maxmemory_policy"] != "noeviction" for info in infos):
        hint = "Set `maxmemory-policy noeviction` on the server."
        found.append(Error("Redis may evict indexes and queued jobs.", hint=hint, id="cmb.E006"))
    if any(info.get("cluster_enabled") for info in infos) and RedisURL.parse(settings.REDIS_URL).kind != "cluster":
        hint = "Start it with redis+cluster:// or rediss+cluster://."
        found.append(Error("REDIS_URL names a node of a Cluster as a single server.", hint=hint, id="cmb.E007"))
    return found


@register("production", deploy=True)
def check_production(**_: Any) -> list[CheckMessage]:
    """Defaults that suit one machine, and go wrong behind a proxy or on several."""
    outside_database = "sqlite" not in str(settings.DATABASES["default"]["ENGINE"])
    faults = {
        "cmb.W002": (
            settings.SECURE_SSL_REDIRECT and not settings.TRUSTED_PROXIES,
            "CMB_PUBLIC_URL is https, but no proxy is trusted: pages redirect for ever and callers share limits.",
            "Set CMB_TRUSTED_PROXIES to the number of proxies in front of the web server.",
        ),
        "cmb.W003": (
            outside_database and settings.SECRET_KEY_IS_GENERATED,
            "The secret key was generated on this machine, so another that shares the database would have its own.",
            "Set CMB_SECRET_KEY everywhere to the content of the file secret_key in CMB_DATA_DIR.",
        ),
        "cmb.W004": (
            outside_database and settings.EMBEDDED_REDIS_FOLDER,
            "Redis is embedded, so another machine that shares the database would have its own.",
            "Set REDIS_URL.",
        ),
        "cmb.W005": (
            mail.is_printed(),
            "E-mails, with their sign-in codes, are printed instead of sent.",
            "Set CMB_SMTP_HOST.",
        ),
    }
    return [Warning(message, hint=hint, id=name) for name, (found, message, hint) in faults.items() if found]
