import asyncio
import hmac
import logging
import signal
import socket
from time import monotonic

from prometheus_client import CONTENT_TYPE_LATEST

from crdt.errors import InvalidInput, Unavailable
from crdt.farm.clusters import LIVE, TOMBSTONES
from crdt.farm.pages import MERGED
from crdt.farm.rates import Rate
from crdt.farm.selects import Query, select
from crdt.farm.session import Farm, Session
from crdt.farm.writes import write
from crdt.records import Entry
from crdt.server import protocol
from crdt.server.gathering import Gatherer
from crdt.server.http import JSON, Connection, Request, Respond, Response, refusal

logger = logging.getLogger(__name__)

_SIGNS = {b"POST": LIVE, b"DELETE": TOMBSTONES}
_VERBS = {LIVE: b"inserted", TOMBSTONES: b"deleted"}
_LARGEST_SHARED_PAGE = 100
_NOT_FOUND = 404, b"Content-Type: text/plain; charset=utf-8\r\n", b"404 page not found\n"
_SHUTDOWN_SECONDS = 5


class App:
    """The method chooses the operation, on any path but /metrics and /debug."""

    def __init__(self, session: Session, token: str) -> None:
        self._session = session
        self._authorization = f"Bearer {token}".encode() if token else b""
        self._log_permits = Rate(1)
        self._writes = Gatherer(session, self._write, self._fail)
        self._selects = Gatherer(session, self._select, self._fail)

    def handle(self, request: Request, respond: Respond) -> None:
        """Calls `respond` once, now or later."""
        method, url, headers, body, _ = request
        try:
            if response := self._answer_at_once(method, url, headers):
                respond(response)
            elif method == b"GET":
                query, keys = protocol.parse_query(url.partition(b"?")[2]), protocol.parse_keys(body)
                alone = query.limit > _LARGEST_SHARED_PAGE or (query.merged and len(keys) > 1)
                self._selects.add(query, keys, respond, alone=alone)
            else:
                self._writes.add(_SIGNS[method], protocol.parse_tuples(body), respond)
        except Exception as error:
            self._fail(respond, error)

    def _answer_at_once(self, method: bytes, url: bytes, headers: dict[bytes, bytes]) -> Response | None:
        if self._authorization and not hmac.compare_digest(headers.get(b"authorization", b""), self._authorization):
            message = protocol.error_reply(401, "Send Authorization: Bearer TOKEN.")
            return 401, JSON + b"WWW-Authenticate: Bearer\r\n", message
        if b"origin" in headers and not self._authorization:
            # Binding loopback does not keep out a web page that is open on the same machine.
            return refusal(403, "Requests from web pages need a server that has a token.")
        if url.startswith((b"/metrics", b"/debug")):
            if method == b"GET" and url.startswith(b"/metrics"):
                return 200, f"Content-Type: {CONTENT_TYPE_LATEST}\r\n".encode(), self._session.metrics.render()
            if method != b"DELETE" and url.startswith(b"/debug"):
                return _NOT_FOUND
        return None if method == b"GET" or method in _SIGNS else _NOT_FOUND

    async def _write(self, sign: bytes, requests: list[tuple[list[Entry], Respond]]) -> None:
        began = monotonic()
        await write(self._session, sign, [entry for entries, _ in requests for entry in entries], len(requests))
        verb, took = _VERBS[sign], protocol.duration(monotonic() - began)
        for entries, respond in requests:
            respond((200, JSON, protocol.write_reply(verb, len(entries), took)))

    async def _select(self, query: Query, requests: list[tuple[list[bytes], Respond]]) -> None:
        began, merged = monotonic(), query.merged
        if len(requests) == 1:
            pages = await select(self._session, requests[0][0], query)
            requests[0][1]((200, JSON, protocol.select_reply(pages, merged, protocol.duration(monotonic() - began))))
            return
        everyones = [key for keys, _ in requests for key in keys]
        pages = await select(self._session, everyones, query._replace(merged=False) if merged else query, len(requests))
        took = protocol.duration(monotonic() - began)
        for keys, respond in requests:
            own = {MERGED: pages[keys[0]]} if merged else {key: pages[key] for key in keys}
            respond((200, JSON, protocol.select_reply(own, merged, took)))

    def _fail(self, respond: Respond, error: Exception) -> None:
        if isinstance(error, InvalidInput):
            respond(refusal(400, str(error)))
        elif isinstance(error, Unavailable):
            if self._log_permits.take_all(1):
                logger.warning("%s", error)
            respond(refusal(500, str(error)))
        else:
            logger.error("A request failed", exc_info=error)
            respond(refusal(500, "The server failed. The fault is logged."))


async def serve(farm: Farm, listener: socket.socket, token: str) -> None:
    """Until SIGINT or SIGTERM, after which requests and writes under way may finish."""
    loop = asyncio.get_running_loop()
    session = Session(farm, loop)
    app, stop = App(session, token), asyncio.Event()
    connections: set[Connection] = set()
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, stop.set)
    server = await loop.create_server(lambda: Connection(app.handle, connections), sock=listener, backlog=1024)
    await stop.wait()
    server.close()
    for connection in list(connections):
        connection.finish()
    deadline = monotonic() + _SHUTDOWN_SECONDS
    while (connections or session.busy) and monotonic() < deadline:
        await asyncio.sleep(0.01)
    session.close()
