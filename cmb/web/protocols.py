"""uvicorn's HTTP and WebSocket protocols, with bounds on what one connection may hold, and for how long."""

import asyncio
from collections.abc import Callable
from typing import Any

from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser
from uvicorn._types import ASGISendEvent
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.datastructures import Headers
from websockets.http11 import Request

PATIENCE_SECONDS = 30.0
LARGEST_HEAD = 64 * 2**10
MOST_HEADERS = 100
MOST_PIPELINED = 16
LARGEST_HANDSHAKE = 16 * 2**10
# What the heads that a process holds may take in all, beyond the usual size of each.
USUAL_HEAD = 4 * 2**10
MOST_IN_HEADS = 16 * 2**20
LARGEST_MESSAGE = 4 * 2**10
MOST_UNHANDLED_FRAMES = 128


class _Watch:
    """Drops a client that reads nothing of what waits for it. Closing would wait for it for ever."""

    __slots__ = ("_timer", "_transport", "_unsent", "_when_all_is_sent")

    def __init__(self, transport: asyncio.Transport, when_all_is_sent: Callable[[], None] | None = None) -> None:
        self._transport, self._when_all_is_sent, self._unsent = transport, when_all_is_sent, 0
        self._timer = asyncio.get_running_loop().call_later(PATIENCE_SECONDS, self._look)

    def _look(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(PATIENCE_SECONDS, self._look)
        before, self._unsent = self._unsent, self._transport.get_write_buffer_size()
        if self._unsent and self._unsent == before:
            self._transport.abort()
        elif not self._unsent and self._when_all_is_sent:
            self._when_all_is_sent()

    def stop(self) -> None:
        self._timer.cancel()
        self._when_all_is_sent = None


class Http(HttpToolsProtocol):
    most_connections = 20_000
    in_heads = 0
    _head = 0  # Bytes since the parser last gave a head or a piece of a body. Trailers count too.
    _last_head = 0  # It is kept until the next request.
    _has_advanced = False
    _idle_after: object = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._watch = _Watch(transport, self._close_if_idle)
        if len(self.connections) > self.most_connections:
            self._refuse(b"503 Service Unavailable\r\nretry-after: 5")

    def connection_lost(self, exc: Exception | None) -> None:
        self._let_go()
        super().connection_lost(exc)

    def handle_websocket_upgrade(self) -> None:
        self._let_go()
        super().handle_websocket_upgrade()
        self.parser = None  # type: ignore[assignment]  # It refers back to this, which would wait for a collection.

    def data_received(self, data: bytes | memoryview) -> None:
        self._has_advanced = False
        self._unset_keepalive_if_required()
        self._parse(data)
        if self._has_advanced:
            if self._head:
                self._count(0, self._last_head)
        elif not self.transport.is_closing():
            self._count(self._head + len(data), self._last_head)
            if not _may_keep(self._head, LARGEST_HEAD):
                self._refuse(b"431 Request Header Fields Too Large")

    def _parse(self, data: bytes | memoryview) -> None:
        try:
            self.parser.feed_data(data)
        except HttpParserError:
            self.send_400_response("The request is malformed, or its headers are too large.")
        except HttpParserUpgrade as upgrade:
            if self._should_upgrade():
                self.handle_websocket_upgrade()
                return
            # Java's client offers HTTP/2 with every request. The parser skips the body of one that offers anything.
            lines = [b"%b %b HTTP/1.1" % (self.parser.get_method(), self.url)]
            lines += [b"%b: %b" % header for header in self.headers if header[0] != b"upgrade"]
            self.parser = HttpRequestParser(self)
            self._parse(b"\r\n".join([*lines, b"", data[upgrade.args[0] :]]))

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            super().on_message_complete()

    def on_headers_complete(self) -> None:
        self._has_advanced = True
        if self.parser.get_method() == b"CONNECT":
            raise HttpParserError("This is no proxy")
        if self.parser.should_upgrade() and not self._should_upgrade():
            return  # It is parsed again without the offer.
        if len(self.pipeline) >= MOST_PIPELINED:
            raise HttpParserError("Too many requests at once")
        size = len(self.url) + sum([len(name) + len(value) for name, value in self.headers])
        if max(size, self._last_head) > USUAL_HEAD:
            self._count(0, size)
            if not _may_keep(size, LARGEST_HANDSHAKE if self.parser.should_upgrade() else LARGEST_HEAD):
                raise HttpParserError("The head is too large")
        super().on_headers_complete()

    def on_header(self, name: bytes, value: bytes) -> None:
        if len(self.headers) >= MOST_HEADERS:
            raise HttpParserError("Too many headers")
        super().on_header(name, value)

    def on_body(self, body: bytes) -> None:
        self._has_advanced = True
        super().on_body(body)

    def _count(self, head: int, last_head: int) -> None:
        Http.in_heads += max(head + last_head, USUAL_HEAD) - max(self._head + self._last_head, USUAL_HEAD)
        self._head, self._last_head = head, last_head

    def _close_if_idle(self) -> None:
        """If no request has begun since the last look, however many bytes have trickled in."""
        if self.cycle is None or self.cycle.response_complete:
            if self.cycle is self._idle_after:
                self.transport.close()
            self._idle_after = self.cycle

    def _refuse(self, status: bytes) -> None:
        self.transport.write(b"HTTP/1.1 %b\r\ncontent-length: 0\r\nconnection: close\r\n\r\n" % status)
        self.transport.close()

    def _let_go(self) -> None:
        self._watch.stop()
        self._count(0, 0)


def _may_keep(size: int, largest: int) -> bool:
    return size <= USUAL_HEAD or (size <= largest and Http.in_heads <= MOST_IN_HEADS)


class _Inbox:
    """What uvicorn uses of `asyncio.Queue`, which takes 3 KB when it is empty."""

    __slots__ = ("_readers", "messages")

    def __init__(self) -> None:
        self.messages: list[Any] = []
        self._readers: list[asyncio.Future[None]] = []

    def empty(self) -> bool:
        return not self.messages

    def put_nowait(self, message: Any) -> None:
        self.messages.append(message)
        for reader in self._readers:
            if not reader.done():
                reader.set_result(None)

    async def get(self) -> Any:
        while not self.messages:
            self._readers.append(reader := asyncio.get_running_loop().create_future())
            try:
                await reader
            finally:
                self._readers.remove(reader)
        return self.messages.pop(0)


_WRITABLE = asyncio.Event()  # Shared by all connections that have never had to wait.
_WRITABLE.set()


class WebSocket(WebSocketsSansIOProtocol):
    # With over 30 other attributes, each instance would get a dictionary of its own, of 1.6 KB.
    __slots__ = (
        "_watch",
        "app",
        "client",
        "config",
        "conn",
        "loop",
        "queue",
        "scope",
        "server",
        "transport",
        "writable",
    )
    queue: _Inbox  # type: ignore[assignment]

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._watch, self.queue, self.writable = _Watch(self.transport), _Inbox(), _WRITABLE

    def pause_writing(self) -> None:
        if self.writable.is_set():
            self.writable = asyncio.Event()

    async def send(self, message: ASGISendEvent) -> None:
        await super().send(message)
        if message["type"] == "websocket.accept":
            del self.response  # It has been sent.

    def connection_lost(self, exc: Exception | None) -> None:
        self._watch.stop()
        super().connection_lost(exc)

    def handle_connect(self, event: Request) -> None:
        super().handle_connect(event)
        event.headers = Headers()  # The scope has them, and this copy would last as long as the connection.

    def handle_events(self) -> None:
        super().handle_events()
        if len(self.frames) + len(self.queue.messages) > MOST_UNHANDLED_FRAMES:
            self.frames.clear()
            self.queue.messages.clear()
            self.transport.abort()

    def handle_ping(self) -> None:
        if self.writable.is_set():
            super().handle_ping()
        else:
            self.transport.abort()  # It asks for pongs, and reads none.
