"""Reads each request whole, has a thread run Django's handler on it, and sends the reply when the thread is free again.

Django's own ASGI handler starts a thread, and so a database connection, for every request, and has no deadlines.
"""

import asyncio
import logging
import sys
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import lru_cache, partial
from io import BytesIO
from tempfile import SpooledTemporaryFile
from time import monotonic
from typing import IO, Any

import msgspec
from django.conf import settings

from cmb.api.errors import error_body
from cmb.api.handler import FOR_MACHINES
from cmb.errors import DomainError, OverloadedError
from cmb.routes import API_PREFIX
from cmb.web.asgi_types import Receive, Scope, Send
from cmb.web.bodies import Body
from cmb.web.deadlines import STUCK_SECONDS
from cmb.web.lanes import Lanes
from cmb.web.sockets import SOCKETS
from cmb.web.threads import MOST_WAITING, REQUEST_THREADS, Threads

logger = logging.getLogger(__name__)

LARGEST_API_BODY = 32 * 2**20
LARGEST_PAGE_BODY = 512 * 2**20  # Staff upload lists.
CHUNK = 256 * 2**10
LONGEST_SEND_SECONDS = 60
MOST_HELD_UP = 256
READS = frozenset({"GET", "HEAD", "OPTIONS"})

type Environ = dict[str, Any]
type Reply = tuple[int, list[tuple[bytes, bytes]], bytes | IO[bytes]]


class Front:
    def __init__(self, handler: Callable[..., Any]) -> None:
        self._handler = handler
        self._callers = Lanes(width=REQUEST_THREADS.usual, length=256)
        # Reads keep their threads while every write waits, as behind a loader on SQLite.
        self._writes = Lanes(width=REQUEST_THREADS.most - REQUEST_THREADS.usual, length=MOST_WAITING)
        self._held_up: dict[Hashable, None] = {}  # Oldest first.
        self._probe_threads = {path: Threads(usual=1, most=1) for path in FOR_MACHINES}  # Busy must not look dead.

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            route = SOCKETS.get(scope["path"])
            await (route(scope, receive, send) if route else send({"type": "websocket.close"}))
        elif scope["type"] == "http":
            environ = _environ(scope)
            try:
                status, headers, content = await self._reply(environ, receive)
            except DomainError as error:
                status, headers, content = _refusal(error, environ)
            if isinstance(content, bytes) and _lacks_length(status, headers):
                headers.append((b"content-length", b"%d" % len(content)))
            await send({"type": "http.response.start", "status": status, "headers": headers})
            if isinstance(content, bytes):
                await send({"type": "http.response.body", "body": content})
            else:
                await _send_file(content, send)

    async def _reply(self, environ: Environ, receive: Receive) -> Reply:
        length = environ.get("CONTENT_LENGTH", "")
        declared = int(length) if length.isdecimal() and "HTTP_TRANSFER_ENCODING" not in environ else None
        is_bare_read = environ["REQUEST_METHOD"] in ("GET", "HEAD") and "HTTP_TRANSFER_ENCODING" not in environ
        if declared == 0 or (declared is None and is_bare_read):
            environ["wsgi.input"] = BytesIO()
            return await self._in_turn(environ)
        body = Body()
        try:
            largest = LARGEST_API_BODY if environ["PATH_INFO"].startswith(API_PREFIX) else LARGEST_PAGE_BODY
            await body.read(receive, declared=declared, largest=largest)
            environ["wsgi.input"], environ["CONTENT_LENGTH"] = body.file, str(body.size)
            return await self._in_turn(environ)
        finally:
            body.close()

    async def _in_turn(self, environ: Environ) -> Reply:
        work = partial(self._answer, environ)
        if threads := self._probe_threads.get(environ["PATH_INFO"]):
            return await threads.run(work)
        caller = _caller(environ)
        if environ["REQUEST_METHOD"] in READS:
            return await self._in_lane(caller, work, writes=False)
        # A member whose write was held up, as by a lock, will send it again. All such members share one lane.
        lane, started = ("held up",) if caller in self._held_up else caller, monotonic()
        reply = await self._in_lane(lane, work, writes=True)
        self._held_up.pop(caller, None)
        if reply[0] == 503 and isinstance(caller, str) and monotonic() - started > STUCK_SECONDS / 2:
            self._held_up[caller] = None
            if len(self._held_up) > MOST_HELD_UP:
                del self._held_up[next(iter(self._held_up))]
        return reply

    async def _in_lane(self, caller: Hashable, work: Callable[[], Reply], *, writes: bool) -> Reply:
        await self._callers.enter(caller)
        try:
            if not writes:
                return await REQUEST_THREADS.run(work)
            await self._writes.enter(None)
            try:
                return await REQUEST_THREADS.run(work)
            finally:
                self._writes.leave(None)
        finally:
            self._callers.leave(caller)

    def _answer(self, environ: Environ) -> Reply:
        started: list[Any] = []
        chunks = self._handler(environ, lambda *line_and_headers: started.extend(line_and_headers))
        try:
            content = _spooled(chunks) if getattr(chunks, "streaming", False) else b"".join(chunks)
        finally:
            if hasattr(chunks, "close"):
                chunks.close()
        headers = [(name.encode("latin-1"), value.strip().encode("latin-1")) for name, value in started[1]]
        return int(started[0][:3]), headers, content


def _lacks_length(status: int, headers: list[tuple[bytes, bytes]]) -> bool:
    return status not in (204, 304) and b"content-length" not in [name.lower() for name, _ in headers]


def _caller(environ: Environ) -> Hashable:
    """All uploads count as one caller, as do all writes without a token, which is to say sign-ins."""
    if environ["REQUEST_METHOD"] in READS:
        return environ.get("HTTP_AUTHORIZATION") or object()
    if not environ["PATH_INFO"].startswith(API_PREFIX):
        return ("pages",)
    if environ.get("CONTENT_TYPE", "").startswith("multipart/"):
        return ("uploads",)
    return environ.get("HTTP_AUTHORIZATION") or ("anonymous",)


def _environ(scope: Scope) -> Environ:
    server, client = scope.get("server") or ("localhost", 80), scope.get("client") or ("", 0)
    environ: Environ = {
        "REQUEST_METHOD": scope["method"],
        "SCRIPT_NAME": "",
        "PATH_INFO": scope["path"].encode().decode("latin-1"),
        "QUERY_STRING": scope["query_string"].decode("latin-1"),
        "SERVER_NAME": server[0],
        "SERVER_PORT": str(server[1]),
        "SERVER_PROTOCOL": f"HTTP/{scope['http_version']}",
        "REMOTE_ADDR": client[0],
        "wsgi.url_scheme": scope["scheme"],
        "wsgi.errors": sys.stderr,
    }
    for name, raw in scope["headers"]:
        if key := _environ_key(name):
            value = raw.decode("latin-1")
            environ[key] = f"{environ[key]}{'; ' if name == b'cookie' else ','}{value}" if key in environ else value
    return environ


@lru_cache(maxsize=128)
def _environ_key(header: bytes) -> str:
    if b"_" in header:  # X_Forwarded_For would pass for the proxy's header.
        return ""
    key = header.decode("latin-1").upper().replace("-", "_")
    return key if key in ("CONTENT_LENGTH", "CONTENT_TYPE") else f"HTTP_{key}"


def _refusal(error: DomainError, environ: Environ) -> Reply:
    headers = {"content-type": "application/json", "cache-control": "no-store"}
    if error.retry_after:
        headers["retry-after"] = str(error.retry_after)
    if (origin := environ.get("HTTP_ORIGIN")) in settings.CORS_ALLOWED_ORIGINS:  # No middleware has run.
        headers |= {"access-control-allow-origin": origin, "access-control-expose-headers": "Retry-After"}
    content = msgspec.json.encode(error_body(error.code, error.message))
    return error.status, [(name.encode(), value.encode()) for name, value in headers.items()], content


def _spooled(chunks: Any) -> IO[bytes]:
    file = SpooledTemporaryFile(CHUNK * 4)  # noqa: SIM115
    try:
        for chunk in chunks:
            file.write(chunk)
        file.seek(0)
    except OSError as error:
        logger.warning("A reply could not be kept: %s", error)
        raise OverloadedError from None
    return file


async def _send_file(file: IO[bytes], send: Send) -> None:
    with file, suppress(TimeoutError):
        more = True
        while more:
            more = len(chunk := file.read(CHUNK)) == CHUNK
            async with asyncio.timeout(LONGEST_SEND_SECONDS):
                await send({"type": "http.response.body", "body": chunk, "more_body": more})
