"""Pub/sub on one server, Sentinel or Cluster. A message reaches only those who are listening at that moment."""

import asyncio
import logging
import random
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import batched, chain
from pathlib import Path
from time import monotonic
from typing import Any

import hiredis
from redis import Redis, RedisError
from redis.asyncio import Connection, SSLConnection, UnixDomainSocketConnection
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from cmb.redis import deferred
from cmb.redis.client import connect
from cmb.redis.scripts import Script
from cmb.redis.urls import RedisURL

logger = logging.getLogger(__name__)

PING_SECONDS = 0.2
SUSPECT_SECONDS = 0.45
DEAD_SECONDS = 3.0
RECONNECT_SECONDS = 0.5
AT_ONCE = 500

_publish = Script(Path(__file__).with_name("publish.lua"))


def publish(client: Redis, messages: Iterable[tuple[str, str]]) -> None:
    """Takes pairs of a channel and a message."""
    for batch in batched(messages, AT_ONCE, strict=False):
        deferred.call(client, _publish, [], list(chain.from_iterable(batch)))


class Listener:
    """One connection on the event loop, which comes back by itself with all its channels.

    `on_message` gets a channel and a message. It gets an empty message whenever a subscription begins or begins again,
    since anything published before then was missed.
    """

    def __init__(self, url: str, on_message: Callable[[str, str], None]) -> None:
        self._url, self._client, self._on_message = RedisURL.parse(url), connect(url), on_message
        self._wanted: set[str] = set()
        self._altered: set[str] = set()
        self._news = asyncio.Event()
        self._heard_at = 0.0

    @property
    def is_listening(self) -> bool:
        return monotonic() - self._heard_at < SUSPECT_SECONDS

    def subscribe(self, channel: str) -> None:
        self._wanted.add(channel)
        self._altered.add(channel)
        self._news.set()

    def unsubscribe(self, channel: str) -> None:
        self._wanted.discard(channel)
        self._altered.add(channel)
        self._news.set()

    async def run(self) -> None:
        while True:
            try:
                await self._listen(await asyncio.to_thread(self._new_connection))
            except* (RedisError, OSError) as errors:
                if self._heard_at:
                    logger.warning("The subscription to Redis was lost: %r", errors.exceptions[0])
            self._heard_at = 0.0
            self._altered.clear()
            await asyncio.sleep(RECONNECT_SECONDS)

    def _new_connection(self) -> Any:
        url = self._url
        client: Any = self._client
        options = {name: value for name, value in url.options.items() if not name.startswith("sentinel_")}
        options |= {"socket_timeout": None, "socket_connect_timeout": 1, "protocol": 2, "retry": Retry(NoBackoff(), 0)}
        if not url.nodes:
            return UnixDomainSocketConnection(**options)
        host, port = url.nodes[0]
        if url.kind == "sentinel":
            host, port = client.connection_pool.get_master_address()
        elif url.kind == "cluster":  # Every node hears what is published on any.
            client.ping()  # A failure makes it ask for the layout again.
            node = random.choice(client.get_primaries())
            host, port = node.host, node.port
        return (SSLConnection if url.tls else Connection)(host=host, port=port, **options)

    async def _listen(self, connection: Any) -> None:
        try:
            async with asyncio.timeout(DEAD_SECONDS):
                await connection.connect()
            self._altered = set(self._wanted)
            self._news.set()
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._read(connection))
                tasks.create_task(self._write(connection))
                began = monotonic()
                while monotonic() - max(began, self._heard_at) < DEAD_SECONDS:
                    await asyncio.sleep(PING_SECONDS)
                    self._news.set()
                raise TimeoutError("Redis has stopped answering")
        finally:
            with suppress(RedisError):
                await connection.disconnect(nowait=True)

    async def _write(self, connection: Any) -> None:
        while await self._news.wait():
            self._news.clear()
            altered, self._altered = self._altered, set()
            commands: list[Any] = [("SUBSCRIBE" if one in self._wanted else "UNSUBSCRIBE", one) for one in altered]
            packed = b"".join(map(hiredis.pack_command, commands or [("PING",)]))
            await connection.send_packed_command(packed, check_health=False)

    async def _read(self, connection: Any) -> None:
        while True:
            reply = await connection.read_response()
            self._heard_at = monotonic()
            if reply[0] == b"message":
                self._on_message(reply[1].decode(), reply[2].decode(errors="replace"))
            elif reply[0] == b"subscribe":
                self._on_message(reply[1].decode(), "")
