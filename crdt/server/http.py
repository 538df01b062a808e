"""HTTP/1.1 on the same thread and loop as the connections to Redis.

The parser is llhttp. A general server's hand-over between threads costs more than all the rest of a request.
"""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from typing import NamedTuple, cast

from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser

from crdt.limits import MAX_BODY_BYTES, MAX_HEAD_BYTES
from crdt.server.protocol import error_reply
from crdt.wire.reactors import wake

logger = logging.getLogger(__name__)

JSON = b"Content-Type: application/json\r\n"
_STATUS_LINES = {int(status): f"HTTP/1.1 {status.value} {status.phrase}\r\n".encode() for status in HTTPStatus}
_DRAIN_SECONDS = 5

Response = tuple[int, bytes, bytes]  # status, header lines, body


class Request(NamedTuple):
    method: bytes
    url: bytes
    headers: dict[bytes, bytes]
    body: bytes
    keep_alive: bool


def refusal(status: int, message: str) -> Response:
    return status, JSON, error_reply(status, message)


class Connection(asyncio.Protocol):
    """Answers one client's requests in order, and stops reading while it is behind."""

    def __init__(self, handle: Callable[[Request], Awaitable[Response]], everyone: set[Connection]) -> None:
        self._handle = handle
        self._everyone = everyone
        self._loop = asyncio.get_running_loop()
        self._parser = HttpRequestParser(self)
        self._waiting: deque[Request | Response] = deque()
        self._wake = self._loop.create_future()
        self._ending = self._congested = self._paused = False
        self._url = b""
        self._headers: dict[bytes, bytes] = {}
        self._body = bytearray()
        self._received = 0
        self._allowance = MAX_HEAD_BYTES

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._everyone.add(self)
        self.task = self._loop.create_task(self._answer_all())

    def data_received(self, data: bytes) -> None:
        if self._ending:
            return
        self._received += len(data)
        try:
            self._parser.feed_data(data)
        except HttpParserUpgrade as upgrade:
            self._decline_upgrade(data[upgrade.args[0] :])
        except HttpParserError as error:
            self._refuse(400, f"Bad HTTP: {error}.")
        if self._received > self._allowance:
            self._refuse(431, f"The request line and headers are over {MAX_HEAD_BYTES:,} bytes.")

    def eof_received(self) -> bool:
        self.finish()
        return not self.task.done()

    def connection_lost(self, exc: Exception | None) -> None:
        self._congested = False
        self.finish()

    def pause_writing(self) -> None:
        self._congested = True

    def resume_writing(self) -> None:
        self._congested = False
        self._notify()

    def finish(self) -> None:
        """Answer what has been received, then close."""
        self._ending = True
        self._notify()

    def on_url(self, url: bytes) -> None:
        self._url += url

    def on_header(self, name: bytes, value: bytes) -> None:
        self._headers[name.lower()] = value

    def on_headers_complete(self) -> None:
        self._allowance = 2 * MAX_BODY_BYTES  # leaves room for the framing of chunks
        if int(self._headers.get(b"content-length", 0)) > MAX_BODY_BYTES:
            self._refuse_body()
        elif self._headers.pop(b"expect", b"").lower() == b"100-continue":
            self._enqueue((100, b"", b""))

    def on_body(self, chunk: bytes) -> None:
        self._body += chunk
        if len(self._body) > MAX_BODY_BYTES:
            self._refuse_body()

    def on_message_complete(self) -> None:
        parser = self._parser
        if b"upgrade" not in self._headers or not parser.should_upgrade():
            keep_alive = parser.should_keep_alive()
            self._enqueue(Request(parser.get_method(), self._url, self._headers, bytes(self._body), keep_alive))
            self._url, self._headers, self._received, self._allowance = b"", {}, 0, MAX_HEAD_BYTES
            self._body.clear()

    def _decline_upgrade(self, rest: bytes) -> None:
        """Some clients offer HTTP/2 with every request, and the parser then stops before the body. Read it again."""
        if self._headers.pop(b"upgrade", None) is None:
            self.finish()
            return
        lines = [b"%s %s HTTP/1.1" % (self._parser.get_method(), self._url), *map(b": ".join, self._headers.items())]
        self._parser, self._url = HttpRequestParser(self), b""
        self.data_received(b"\r\n".join([*lines, b"", rest]))

    def _refuse_body(self) -> None:
        self._body.clear()
        self._refuse(413, f"The body is over {MAX_BODY_BYTES:,} bytes.")

    def _refuse(self, status: int, message: str) -> None:
        self._enqueue(refusal(status, message))
        self._ending = True

    def _enqueue(self, item: Request | Response) -> None:
        if self._ending:
            return
        if self._waiting and not self._paused:
            self._paused = True
            self._transport.pause_reading()
        self._waiting.append(item)
        self._notify()

    def _notify(self) -> None:
        wake(self._wake)

    async def _answer_all(self) -> None:
        transport = self._transport
        try:
            while not transport.is_closing() and (self._waiting or not self._ending):
                if self._congested or not self._waiting:
                    self._wake = self._loop.create_future()
                    await self._wake
                    continue
                item = self._waiting.popleft()
                if self._paused and not self._waiting:
                    self._paused = False
                    transport.resume_reading()
                if isinstance(item, Request):
                    try:
                        response = await self._handle(item)
                    except Exception:
                        logger.exception("A request failed")
                        response = refusal(500, "The server failed. The fault is logged.")
                    self._send(response, item.keep_alive, item.method != b"HEAD")
                    if not item.keep_alive:
                        break
                elif item[0] == 100:
                    transport.write(_STATUS_LINES[100] + b"\r\n")
                else:
                    # Closing on a client that is still sending would reset the connection, and lose the reason.
                    self._send(item, False, True)
                    transport.write_eof()
                    self._wake = self._loop.create_future()
                    await asyncio.wait([self._wake], timeout=_DRAIN_SECONDS)
        finally:
            self._everyone.discard(self)
            transport.close()

    def _send(self, response: Response, keep_alive: bool, with_body: bool) -> None:
        status, headers, body = response
        if not self._transport.is_closing():
            self._transport.write(
                b"%s%sConnection: %s\r\nContent-Length: %d\r\n\r\n%s"
                % (
                    _STATUS_LINES[status],
                    headers,
                    b"keep-alive" if keep_alive else b"close",
                    len(body),
                    body * with_body,
                )
            )
