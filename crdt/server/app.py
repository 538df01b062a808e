import asyncio
import hmac
import logging
import signal
import socket
from time import monotonic

from prometheus_client import CONTENT_TYPE_LATEST

from crdt.errors import InvalidInput, Unavailable
from crdt.farm.clusters import LIVE, TOMBSTONES
from crdt.farm.rates import Rate
from crdt.farm.selects import select
from crdt.farm.session import Farm, Session
from crdt.farm.writes import write
from crdt.server import protocol
from crdt.server.http import JSON, Connection, Request, Response, refusal

logger = logging.getLogger(__name__)

_WRITES = {b"POST": (LIVE, b"inserted"), b"DELETE": (TOMBSTONES, b"deleted")}
_NOT_FOUND = 404, b"Content-Type: text/plain; charset=utf-8\r\n", b"404 page not found\n"
_SHUTDOWN_SECONDS = 5


class App:
    """The method chooses the operation, on any path but /metrics and /debug."""

    def __init__(self, session: Session, token: str) -> None:
        self._session = session
        self._authorization = f"Bearer {token}".encode() if token else b""
        self._log_permits = Rate(1)

    async def handle(self, request: Request) -> Response:
        method, url, headers, body, _ = request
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
        began = monotonic()
        try:
            if method == b"GET":
                limit, offset, start, stop, merged = protocol.parse_query(url.partition(b"?")[2])
                keys = protocol.parse_keys(body)
                pages = await select(
                    self._session, keys, limit=limit, offset=offset, start=start, stop=stop, merged=merged
                )
                return 200, JSON, protocol.select_reply(pages, merged, monotonic() - began)
            if method in _WRITES:
                sign, verb = _WRITES[method]
                entries = protocol.parse_tuples(body)
                await write(self._session, sign, entries)
                return 200, JSON, protocol.write_reply(verb, len(entries), monotonic() - began)
        except InvalidInput as error:
            return refusal(400, str(error))
        except Unavailable as error:
            if self._log_permits.take_all(1):
                logger.warning("%s", error)
            return refusal(500, str(error))
        return _NOT_FOUND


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
    for connection in connections:
        connection.finish()
    deadline = monotonic() + _SHUTDOWN_SECONDS
    while (connections or any(link.busy for link in session.links.values())) and monotonic() < deadline:
        await asyncio.sleep(0.01)
    session.close()
