"""The URLs that name a Redis: one server, a Cluster, or the primary that some Sentinels watch."""

from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import parse_qsl, urlencode, urlsplit

from redis.connection import parse_url

_TLS_OPTIONS = {"ssl_ca_certs", "ssl_certfile", "ssl_keyfile", "ssl_cert_reqs", "ssl_check_hostname"}
_SENTINEL_OPTIONS = {"sentinel_username", "sentinel_password"}
_DATABASES = 16


@dataclass(frozen=True)
class RedisURL:
    kind: Literal["server", "cluster", "sentinel"]
    tls: bool
    nodes: list[tuple[str, int]]
    """The server, the Cluster's seeds or the Sentinels. Empty for a unix socket."""
    service: str
    database: int
    options: dict[str, Any] = field(repr=False)
    """Credentials, TLS options and a socket's path, under redis-py's names."""

    @classmethod
    def parse(cls, url: str) -> RedisURL:
        """Raises ValueError for what could not be connected to."""
        scheme, _, rest = url.partition("://")
        transport, plus, kind = scheme.lower().partition("+")
        if plus and (kind not in ("cluster", "sentinel") or transport == "unix"):
            raise ValueError("unknown scheme")
        parts = urlsplit(f"//{rest}")
        known = {"db", "username", "password"}
        known |= (_TLS_OPTIONS if transport == "rediss" else set()) | (
            _SENTINEL_OPTIONS if kind == "sentinel" else set()
        )
        if parts.fragment or not dict(parse_qsl(parts.query)).keys() <= known:
            raise ValueError("unknown option")
        credentials, at, hosts = parts.netloc.rpartition("@")
        service, path = "", parts.path
        if kind == "sentinel":
            service, _, number = path.strip("/").partition("/")
            path = f"/{number}"
        options = parse_url(f"{transport}://{credentials}{at}{path}?{parts.query}")  # type: ignore[no-untyped-call]
        options.pop("connection_class", None)
        database = options.pop("db", 0)
        if transport == "unix":
            return cls("server", False, [], "", database, options)
        nodes = [_node(host, 26379 if kind == "sentinel" else 6379) for host in hosts.split(",")]
        if not (path.strip("/") or "0").isdecimal() or options.get("ssl_cert_reqs", "none") not in ("none", "required"):
            raise ValueError("bad database number or ssl_cert_reqs")
        if (kind == "cluster" and database) or (kind == "sentinel" and not service) or (not kind and len(nodes) > 1):
            raise ValueError("the URL does not suit its scheme")
        return cls(kind or "server", transport == "rediss", nodes, service, database, options)  # type: ignore[arg-type]

    def is_same_database(self, other: RedisURL) -> bool:
        def place(url: RedisURL) -> tuple[object, ...]:
            nodes = {(host.replace("127.0.0.1", "localhost"), port) for host, port in url.nodes}
            return url.options.get("path"), nodes, url.service, url.database

        return place(self) == place(other)


def with_next_database(url: str) -> str:
    """The same Redis, one database further on. A Cluster has only one."""
    parsed = RedisURL.parse(url)
    if parsed.kind == "cluster":
        return url
    base, _, query = url.partition("?")
    return f"{base}?{urlencode({**dict(parse_qsl(query)), 'db': (parsed.database + 1) % _DATABASES})}"


def _node(address: str, default_port: int) -> tuple[str, int]:
    parts = urlsplit(f"//{address}")
    return parts.hostname or "localhost", parts.port or default_port
