"""HTTP/1.1 on the same thread and loop as the connections to Redis.

The parser is llhttp. `benchmarks crdt` holds this against the same app on granian, which is its reason to exist.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from http import HTTPStatus
from typing import cast

from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser

from crdt.limits import MAX_BODY_BYTES, MAX_HEAD_BYTES
from crdt.server.protocol import error_reply

JSON = b"Content-Type: application/json\r\n"
_STATUS_LINES = {int(status): f"HTTP/1.1 {status.value} {status.phrase}\r\n".encode() for status in HTTPStatus}
_DRAIN_SECONDS = 5

Response = tuple[int, bytes, bytes]  # status, header lines, body
Respond = Callable[[Response], None]
Request = tuple[bytes, bytes, dict[bytes, bytes], bytes, bool]  # method, URL, headers, body, whether to keep alive


def refusal(status: int, message: str) -> Response:
    return status, JSON, error_reply(status, message)


class Connection(asyncio.Protocol):
    """Answers one client's requests in order, and stops reading while it is behind."""

    def __init__(self, handle: Callable[[Request, Respond], None], everyone: set[Connection]) -> None:
        self._handle = handle
        self._everyone = everyone
        self._loop = asyncio.get_running_loop()
        self._parser = HttpRequestParser(self)
        self._waiting: deque[Request | Response] = deque()
        self._current: Request | None = None
        self._ending = self._congested = self._paused = self._advancing = self._half_closed = False
        self._drain: asyncio.TimerHandle | None = None
        self._url = b""
        self._headers: dict[bytes, bytes] = {}
        self._body = bytearray()
        self._received = 0
        self._allowance = MAX_HEAD_BYTES

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._everyone.add(self)

    def data_received(self, data: bytes) -> None:
        if self._ending:
            return
        self._received += len(data)
        while data:
            try:
                self._parser.feed_data(data)
                break
            except HttpParserUpgrade as upgrade:
                data = self._decline_upgrade(data[upgrade.args[0] :])
            except HttpParserError as error:
                self._refuse(400, f"Bad HTTP: {error}.")
                break
        if self._received > self._allowance:
            self._refuse(431, f"The request line and headers are over {MAX_HEAD_BYTES:,} bytes.")
        self._advance()

    def eof_received(self) -> bool:
        self._half_closed = True
        self.finish()
        return True

    def connection_lost(self, exc: Exception | None) -> None:
        self._everyone.discard(self)
        self._waiting.clear()
        self._ending = True
        if self._drain:
            self._drain.cancel()

    def pause_writing(self) -> None:
        self._congested = True

    def resume_writing(self) -> None:
        self._congested = False
        self._advance()

    def finish(self) -> None:
        """Answer what has been received, then close."""
        self._ending = True
        self._advance()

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
            self._enqueue(
                (parser.get_method(), self._url, self._headers, bytes(self._body), parser.should_keep_alive())
            )
            self._url, self._headers, self._received, self._allowance = b"", {}, 0, MAX_HEAD_BYTES
            self._body.clear()

    def _decline_upgrade(self, rest: bytes) -> bytes:
        """Some clients offer HTTP/2 with every request, and the parser then stops before the body. Read it again."""
        if self._headers.pop(b"upgrade", None) is None:
            self._ending = True
            return b""
        first = b"%s %s HTTP/%s" % (self._parser.get_method(), self._url, self._parser.get_http_version().encode())
        lines = [first, *map(b": ".join, self._headers.items())]
        self._parser, self._url = HttpRequestParser(self), b""
        return b"\r\n".join([*lines, b"", rest])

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

    def _advance(self) -> None:
        if self._advancing:  # a request was answered at once, and the loop below goes on
            return
        self._advancing = True
        transport, waiting = self._transport, self._waiting
        while waiting and not self._current and not self._congested and not transport.is_closing():
            item = waiting.popleft()
            if self._paused and not waiting:
                self._paused = False
                transport.resume_reading()
            if len(item) == 5:
                self._current = item
                self._handle(item, self._respond)
            elif item[0] == 100:
                transport.write(_STATUS_LINES[100] + b"\r\n")
            else:
                # Closing on a client that is still sending would reset the connection, and lose the reason.
                self._send(item, False, True)
                transport.write_eof()
                self._drain = self._loop.call_later(_DRAIN_SECONDS, transport.close)
        self._advancing = False
        if self._ending and not (waiting or self._current) and (self._half_closed or not self._drain):
            transport.close()

    def _respond(self, response: Response) -> None:
        request, self._current = self._current, None
        if request is None:
            return
        self._send(response, request[4], request[0] != b"HEAD")
        if not request[4]:
            self._ending = True
            self._waiting.clear()
        if self._waiting or self._ending:
            self._advance()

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
