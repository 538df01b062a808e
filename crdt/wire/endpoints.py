"""Addresses of Redis servers, and the farm string that lists them."""

import re
import socket
import ssl
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from crdt.errors import InvalidConfig

_SCHEMES = ("redis", "rediss", "redis+cluster", "rediss+cluster", "unix")
_OPTIONS = ("db", "username", "password", "ssl_ca_certs", "ssl_certfile", "ssl_keyfile")


@dataclass(frozen=True)
class Endpoint:
    host: str  # a socket's path when there is no port
    port: int | None
    db: int = 0
    username: str = field(default="", compare=False)
    password: str = field(default="", compare=False, repr=False)
    tls: bool = field(default=False, compare=False)
    clustered: bool = field(default=False, compare=False)
    ssl_ca_certs: str | None = field(default=None, compare=False)
    ssl_certfile: str | None = field(default=None, compare=False)
    ssl_keyfile: str | None = field(default=None, compare=False)

    def __str__(self) -> str:
        """Without credentials, so that errors and pages may show it."""
        return self.name

    @cached_property
    def name(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return (self.host if self.port is None else f"{host}:{self.port}") + (f"/{self.db}" if self.db else "")

    @cached_property
    def tls_context(self) -> ssl.SSLContext:
        context = ssl.create_default_context(cafile=self.ssl_ca_certs)
        if self.ssl_certfile:
            context.load_cert_chain(self.ssl_certfile, self.ssl_keyfile)
        return context


class Resolver:
    """Looks a name up again only after a failure, and then in a thread, so that slow DNS stalls no other cluster."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._known: list[tuple[int, Any]] | None = None
        self._refreshing = threading.Lock()

    def addresses(self) -> list[tuple[int, Any]]:
        if self._known is None:
            self._known = []
            self._look_up()
        return list(self._known)

    def refresh(self) -> None:
        if self._endpoint.port is not None and self._refreshing.acquire(blocking=False):
            timer = threading.Timer(0.5, self._refresh)
            timer.daemon = True
            timer.start()

    def _refresh(self) -> None:
        self._look_up()
        self._refreshing.release()

    def _look_up(self) -> None:
        host, port = self._endpoint.host, self._endpoint.port
        if port is None:
            self._known = [(socket.AF_UNIX, host)]
            return
        with suppress(OSError, UnicodeError):
            self._known = [(found[0], found[4]) for found in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]


def parse_farm(text: str) -> list[list[Endpoint]]:
    """`;` separates clusters and `,` their shards, or the seed nodes of a Redis Cluster."""
    farm: list[list[Endpoint]] = []
    seen: set[Endpoint] = set()
    for number, cluster in enumerate(text.split(";"), 1):
        shards = []
        for place, entry in enumerate(filter(None, map(str.strip, cluster.split(","))), 1):
            try:
                shard = _parse_url(entry) if "://" in entry else _parse_address("".join(entry.split()))
            except ValueError as error:
                # The entry itself is not quoted, as it may hold a password.
                raise InvalidConfig(f"Entry {place} of cluster {number} in the farm: {error}.") from None
            if shard in seen:
                raise InvalidConfig(f"The farm names {shard} twice.")
            seen.add(shard)
            shards.append(shard)
        if not shards:
            raise InvalidConfig(f"Cluster {number} of the farm is empty.")
        if len({shard.clustered for shard in shards}) > 1:
            raise InvalidConfig(f"Cluster {number} of the farm mixes Redis Cluster nodes with plain shards.")
        farm.append(shards)
    return farm


def split_address(text: str) -> tuple[str, int]:
    match = re.fullmatch(r"(?:\[([0-9a-fA-F:.]+)\]|([^:@/]*)):([0-9]{1,5})", text)
    if not match or int(match[3]) > 65535:
        raise ValueError("expected host:port, with a port up to 65535")
    return match[1] or match[2], int(match[3])


def _parse_address(text: str) -> Endpoint:
    host, port = split_address(text)
    return Endpoint(host or "localhost", port)


def _parse_url(text: str) -> Endpoint:
    try:
        url = urlsplit(text)
        port = url.port or 6379
    except ValueError:
        raise ValueError("bad host or port (percent-encode any , ; / ? # in a password)") from None
    if url.scheme not in _SCHEMES:
        raise ValueError(f"the scheme must be one of {', '.join(_SCHEMES)}")
    options = dict(parse_qsl(url.query))
    if not options.keys() <= set(_OPTIONS):
        raise ValueError(f"a URL takes only the options {', '.join(_OPTIONS)}")
    is_socket = url.scheme == "unix"
    host = unquote(url.path) if is_socket else url.hostname
    db = options.get("db") or ("" if is_socket else url.path.strip("/")) or "0"
    if not host or not db.isdecimal():
        raise ValueError("expected a host or socket path, and a number for the database")
    return Endpoint(
        host,
        None if is_socket else port,
        int(db),
        username=unquote(url.username or "") or options.get("username", ""),
        password=unquote(url.password or "") or options.get("password", ""),
        tls=url.scheme.startswith("rediss"),
        clustered=url.scheme.endswith("+cluster"),
        ssl_ca_certs=options.get("ssl_ca_certs"),
        ssl_certfile=options.get("ssl_certfile"),
        ssl_keyfile=options.get("ssl_keyfile"),
    )
