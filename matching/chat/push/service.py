"""What the push services have in common: the outcomes of a push, and a connection that carries many at a time."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import httpx
import jwt
from django.utils.http import parse_http_date

from matching.chat.push.pending import Push

TIMEOUT_SECONDS = 15
# How long a push is worth trying, and how long a service keeps it for a device that is off.
LIFETIME = timedelta(days=1)


class Delivery(NamedTuple):
    push: Push
    token: str


@dataclass(frozen=True)
class Accepted:
    ticket: str = ""
    """With which to ask later what became of it."""


@dataclass(frozen=True)
class Dead:
    """The device's token no longer works."""

    since: datetime | None = None


@dataclass(frozen=True)
class Refused:
    """Trying again would not help, but the token may be good."""

    reason: str


@dataclass(frozen=True)
class Retry:
    reason: str
    seconds: float = 0
    """The shortest wait that the service asks for."""


type Outcome = Accepted | Dead | Refused | Retry


class Service(ABC):
    """One thread at a time may send through it."""

    variables: ClassVar[Mapping[str, str]]
    """The environment variable behind each credential."""
    allows_http1: ClassVar[bool] = True

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.options = options

    @property
    def has_credentials(self) -> bool:
        return any(self.options[name] for name in self.variables)

    @abstractmethod
    def check(self) -> None:
        """Raise ValueError, naming the variable, for a credential that cannot work. It calls nobody."""

    @abstractmethod
    def clean_token(self, token: str) -> str:
        """The one spelling of a device's token. Raise ValueError, in words for an app's developer, if it is none."""

    @abstractmethod
    def send(self, deliveries: Sequence[Delivery]) -> list[Outcome]:
        """An outcome for each, in order. A failure is an outcome: raising would repeat those that went out."""

    def post_all(self, requests: Sequence[httpx.Request]) -> list[httpx.Response | Retry]:
        async def post(request: httpx.Request) -> httpx.Response | Retry:
            try:
                async with asyncio.timeout(TIMEOUT_SECONDS):
                    return await self._client.send(request)
            except Exception as error:  # Not only httpx's own: those of h2 and ssl get through it.
                return Retry(type(error).__name__)

        async def gather() -> list[httpx.Response | Retry]:
            return await asyncio.gather(*map(post, requests))

        replies = self._runner.run(gather())
        if all(isinstance(reply, Retry) for reply in replies):
            self.close()  # A connection that has gone silent would otherwise be used again.
        return replies

    def close(self) -> None:
        if "_runner" in vars(self):
            self._runner.run(self._client.aclose())
            self._runner.close()
            del self._runner, self._client

    @cached_property
    def _runner(self) -> asyncio.Runner:
        return asyncio.Runner(loop_factory=asyncio.new_event_loop)

    @cached_property
    def _client(self) -> httpx.AsyncClient:
        # Apple takes frequent reconnection for an attack.
        limits = httpx.Limits(max_connections=100, keepalive_expiry=3600)
        return httpx.AsyncClient(http1=self.allows_http1, http2=True, limits=limits, timeout=TIMEOUT_SECONDS)


def retry_after(reply: httpx.Response) -> float:
    """The header's wait in seconds, or 0. It holds a number or a date."""
    value = reply.headers.get("retry-after", "")
    with suppress(ValueError):
        return int(value) if value.isdecimal() else max(0, parse_http_date(value) - time.time())
    return 0


def signing_key(pem: str, algorithm: str, *, problem: str) -> jwt.Key:
    try:
        key = jwt.Key.load(pem, algorithm)
        jwt.encode({}, key)  # A public key loads too.
    except ValueError, TypeError, AttributeError, jwt.PyJWTError:
        raise ValueError(problem) from None
    return key
