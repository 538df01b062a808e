"""Typed readers for the environment. Bad values are collected, so that start-up stops with all of them at once."""

import os
import re
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from cmb import countries
from cmb.redis.urls import RedisURL
from cmb.redis.urls import with_next_database as with_next_database
from cmb.runtime.locks import file_lock

T = TypeVar("T")

# (variable, what it should be)
problems: list[tuple[str, str]] = []
LANGUAGE_TAG = "[a-z]{2,3}(-[a-z0-9]{1,8}){0,3}"


def read[T](name: str, parse: Callable[[str], T], default: T, expected: str) -> T:
    value = os.environ.get(name, "").strip()
    try:
        return parse(value) if value else default
    except ValueError, KeyError:
        problems.append((name, expected))
        return default


def text(name: str, default: str = "") -> str:
    return read(name, str, default, "text")


def texts(name: str) -> list[str]:
    return [part.strip() for part in text(name).split(",") if part.strip()]


def flag(name: str, default: bool = False) -> bool:
    words = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
    return read(name, lambda value: words[value.lower()], default, "true or false")


def count(name: str, default: int) -> int:
    def parse(value: str) -> int:
        if not value.isdecimal():
            raise ValueError(value)
        return int(value)

    return read(name, parse, default, "a whole number, 0 or more")


def web_url(name: str, default: str = "") -> str:
    def parse(value: str) -> str:
        parts = urlsplit(value)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError(value)
        return value

    return read(name, parse, default, "a URL such as https://dating.example.com")


def choice(name: str, *choices: str) -> str:
    return read(name, {one: one for one in choices}.__getitem__, "", " or ".join(choices))


def phone_country(name: str, default: str) -> str:
    codes = {code: code for code in countries.WITH_PHONE_NUMBERS}
    return read(name, lambda value: codes[value.upper()], default, countries.EXPECTED)


def phone_countries(name: str, default: list[str]) -> list[str]:
    def parse(value: str) -> list[str]:
        codes = value.upper().replace(",", " ").split()
        if not countries.WITH_PHONE_NUMBERS.issuperset(codes):
            raise ValueError(value)
        return codes

    return read(name, parse, default, "countries' two-letter ISO codes, such as US,CA,GB")


def languages(name: str, default: list[str]) -> list[str]:
    def parse(value: str) -> list[str]:
        codes = value.lower().replace("_", "-").replace(",", " ").split()
        if not codes or not all(re.fullmatch(LANGUAGE_TAG, code) for code in codes):
            raise ValueError(value)
        return list(dict.fromkeys(codes))

    return read(name, parse, default, "language codes, such as en,es,pt-br")


def redis_url(name: str, default: str = "") -> str:
    def parse(value: str) -> str:
        RedisURL.parse(value)
        return value

    forms = "redis://:password@localhost:6379/0, redis+cluster://host:6379 or redis+sentinel://host:26379/service/0"
    return read(name, parse, default, f"a URL such as {forms} (docs/operations.md lists the options)")


def private_folder(path: Path) -> Path:
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        (path / "secret.lock").touch()
    except OSError as error:
        raise ImproperlyConfigured(f"CMB_DATA_DIR must name a folder that this user can write: {error}") from error
    return path


def stored_secret(folder: Path) -> str:
    """The folder's secret key, generated on first use."""
    path = folder / "secret_key"
    with file_lock(folder / "secret.lock"):
        path.touch(mode=0o600)
        if not path.read_text().strip():
            path.write_text(secrets.token_urlsafe(48))
        return path.read_text().strip()


def aws_region() -> str | None:
    """Other AWS tools read this variable, but boto reads only AWS_DEFAULT_REGION."""
    return text("AWS_REGION") or None
