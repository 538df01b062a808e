"""The store that the project's CRDT setting describes."""

from dataclasses import fields
from functools import cache

from crdt.config import Config
from crdt.errors import InvalidConfig
from crdt.store import Store


def get_config() -> Config:
    from django.conf import settings  # not at the top: the standalone programs start without Django

    given = getattr(settings, "CRDT", None)
    if not isinstance(given, dict) or "FARM" not in given:
        raise InvalidConfig('The CRDT setting must be a dict with a FARM, such as {"FARM": "127.0.0.1:6379"}.')
    known = [field.name.upper() for field in fields(Config)]
    if unknown := [name for name in given if name not in known]:
        raise InvalidConfig(f"CRDT has no option {unknown[0]!r}. Its options are {', '.join(known)}.")
    return Config(**{name.lower(): value for name, value in given.items()})


@cache
def get_store() -> Store:
    """The project's store. It is safe to share between threads, and connects on first use."""
    return Store(get_config())


def forget_store(*, setting: str, **_: object) -> None:
    if setting == "CRDT":
        get_store.cache_clear()
