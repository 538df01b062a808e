"""One pipelined connection to one Redis."""

import errno
import os
import socket
import ssl
from collections import deque
from collections.abc import Callable, Sequence
from time import monotonic
from typing import Any, NamedTuple, cast

from hiredis import ProtocolError, Reader, ReplyError, pack_command

from crdt.limits import MAX_BACKLOG_BYTES
from crdt.wire.endpoints import Endpoint, Resolver
from crdt.wire.reactors import Loop

pack = cast(Callable[[tuple[Any, ...]], bytes], pack_command)  # its stub allows only one word

_CALL_BYTES = 300  # what a waiting call costs beyond its command
_CHUNK = 64 * 1024
_LINGER, _PROBE_LINGER = 0.1, 0.01  # seconds
_INCOMPLETE = object()  # by default hiredis says False, which is also a reply
_WOULD_BLOCK = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)


class Timeouts(NamedTuple):
    connect: float
    read: float
    write: float


class Pipeline(bytes):
    """Several packed commands that make one call. Its reply is the list of theirs, or the first error among them."""

    commands: int

    @classmethod
    def of(cls, commands: list[bytes]) -> Pipeline:
        pipeline = cls(b"".join(commands))
        pipeline.commands = len(commands)
        return pipeline


class Call:
    """One command, which must be safe to repeat. `finish` is called once, with `reply` or `error` set."""

    __slots__ = ("command", "error", "finish", "repeated", "reply", "size", "writes")

    def __init__(self, command: bytes, finish: Callable[[Any], object]) -> None:
        self.command = command
        self.size = len(command) + _CALL_BYTES
        self.finish = finish
        self.reply: Any = None
        self.error: str | None = None
        self.repeated = self.writes = False


class Link:
    """Commands sent in one turn of the loop share one write.

    After a timeout the server counts as hung: calls fail at once, until it answers a new connection's greeting.
    """

    def __init__(self, endpoint: Endpoint, loop: Loop, timeouts: Timeouts, scripts: Sequence[bytes] = ()) -> None:
        self.endpoint = endpoint
        self._progress_at = 0.0
        self._loop = loop
        self._timeouts = timeouts
        self._resolver = Resolver(endpoint)
        self._greeting = _greeting(endpoint, scripts)
        self._socket: socket.socket | None = None
        self._reader = Reader(notEnoughData=_INCOMPLETE)
        self._replies: list[Any] = []  # so far, to a pipeline
        self._retired = False
        self._addresses: list[tuple[int, Any]] = []
        self._calls: deque[Call] = deque()
        self._unsent = bytearray()
        self._backlog = 0
        self._greetings_due = 0
        self._connecting = self._holding = self._flush_due = self._awaiting_room = self._timer_set = self._hung = False

    @property
    def busy(self) -> bool:
        return bool(self._calls)

    @property
    def worth_turning_until(self) -> float:
        """While something has yet to leave this process: when to stop waiting for a server that stays silent."""
        if self._calls:
            return self._progress_at + _LINGER if self._unsent or self._holding else 0.0
        return self._progress_at + _PROBE_LINGER if self._connecting else 0.0

    def send(self, call: Call) -> None:
        if self._retired:
            self._fail(call, "the store was closed")
        elif self._hung and self._still_hung():
            self._fail(call, "not answering")
        elif self._backlog > MAX_BACKLOG_BYTES:
            self._fail(call, "too many unanswered commands")
        else:
            if not self._calls:
                self._progress_at = monotonic()
            self._calls.append(call)
            self._backlog += call.size
            if not self._timer_set:
                self._set_timer()
            if self._socket is None:
                self._open()
            elif not self._holding:
                self._unsent += call.command
                if not self._flush_due:
                    self._flush_due = True
                    self._loop.call_soon(self._flush)

    def retire(self) -> None:
        """Closes for good."""
        self._retired, self._hung = True, False
        self._give_up("the store was closed")

    def close(self) -> None:
        if self._socket is not None:
            self._loop.remove_reader(self._socket.fileno())
            self._loop.remove_writer(self._socket.fileno())
            self._socket.close()
        self._socket = None
        self._unsent.clear()
        self._greetings_due = 0
        self._connecting = self._holding = self._awaiting_room = False

    def _still_hung(self) -> bool:
        if monotonic() - self._progress_at > 2 * self._patience():
            # The loop has not turned for a while, so what we know of the server is out of date.
            self.close()
            self._hung = False
        else:
            self._read()
        return self._hung

    def _open(self) -> None:
        self._addresses = self._resolver.addresses()
        self._connect("the host name does not resolve")

    def _connect(self, last_error: str) -> None:
        self.close()
        if not self._addresses:
            self._resolver.refresh()
            self._hung = False
            self._give_up(last_error)
            return
        family, address = self._addresses.pop(0)
        try:
            self._socket = socket.socket(family)
            self._socket.setblocking(False)
            if family != socket.AF_UNIX:
                self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if (code := self._socket.connect_ex(address)) not in (0, errno.EINPROGRESS):
                raise OSError(code, os.strerror(code))
        except OSError as error:
            self._connect(str(error))
            return
        self._reader, self._replies = Reader(notEnoughData=_INCOMPLETE), []
        self._connecting = self._holding = True
        self._greetings_due = len(self._greeting)
        self._progress_at = monotonic()
        self._loop.add_writer(self._socket.fileno(), self._connected)

    def _connected(self) -> None:
        assert self._socket is not None
        self._loop.remove_writer(self._socket.fileno())
        try:
            if code := self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
                raise OSError(code, os.strerror(code))
            if self.endpoint.tls:
                self._socket = self.endpoint.tls_context.wrap_socket(
                    self._socket, server_hostname=self._resolver.host, do_handshake_on_connect=False
                )
        except OSError as error:
            self._connect(str(error))
            return
        self._connecting = False
        self._loop.add_reader(self._socket.fileno(), self._read)
        self._unsent += b"".join(self._greeting)
        if self.endpoint.db or self.endpoint.sign_in or self.endpoint.service:
            self._flush()  # if the greeting is refused, commands behind it would run in the wrong place
        else:
            self._release()

    def _release(self) -> None:
        self._holding = False
        self._unsent += b"".join(call.command for call in self._calls)
        self._flush()

    def _flush(self) -> None:
        self._flush_due = False
        if self._socket is None or self._connecting:
            return
        full = False
        try:
            while self._unsent:
                del self._unsent[: self._socket.send(self._unsent[:_CHUNK])]
        except _WOULD_BLOCK as blocked:
            full = not isinstance(blocked, ssl.SSLWantReadError)
        except OSError as error:
            self._broken(str(error))
            return
        if full and not self._awaiting_room:
            self._loop.add_writer(self._socket.fileno(), self._has_room)
        elif self._awaiting_room and not full:
            self._loop.remove_writer(self._socket.fileno())
        self._awaiting_room = full

    def _has_room(self) -> None:
        self._progress_at = monotonic()
        self._flush()

    def _read(self) -> None:
        connection = self._socket
        if connection is None or self._connecting:
            return
        try:
            if not (data := connection.recv(_CHUNK)):
                raise ConnectionError("the server closed the connection")
        except _WOULD_BLOCK:
            if self._unsent:  # a TLS handshake may just have ended
                self._flush()
            return
        except OSError as error:
            self._broken(str(error))
            return
        self._progress_at = monotonic()
        self._reader.feed(data)
        while self._socket is connection:
            try:
                reply = self._reader.gets()
            except (ProtocolError, TypeError, ValueError, MemoryError) as error:  # a list as a map's key, a vast length
                self._broken(f"bad reply: {error}")
                return
            if reply is _INCOMPLETE:
                return
            self._answer(reply)

    def _answer(self, reply: Any) -> None:
        if self._greetings_due:
            self._hung = False
            self._greetings_due -= 1
            if type(reply) is ReplyError:
                self._give_up(str(reply))
            elif not self._greetings_due:
                self._greeted(reply)
            return
        if not self._calls:
            self._unasked(reply)
            return
        call = self._calls[0]
        if type(call.command) is Pipeline:
            self._replies.append(reply)
            if len(self._replies) < call.command.commands:
                return
            replies, self._replies = self._replies, []
            reply = next((one for one in replies if type(one) is ReplyError), replies)
        if type(reply) is not ReplyError:
            call.reply = reply
        elif str(reply).startswith("NOSCRIPT"):
            self._broken(str(reply))  # a new connection loads the scripts, and keeps the calls in order
            return
        elif "READONLY" in str(reply):
            self._demoted(str(reply))
            return
        else:
            call.error = str(reply)
        self._calls.popleft()
        self._backlog -= call.size
        self._deliver(call)

    def _greeted(self, reply: Any) -> None:
        if self._holding:
            self._release()

    def _unasked(self, reply: Any) -> None:
        self._give_up("a reply to nothing")

    def _demoted(self, reason: str) -> None:
        self._resolver.refresh()  # after a failover, the name may lead to another server
        self._give_up(reason)

    def _deliver(self, call: Call) -> None:
        call.finish(call)

    def _broken(self, reason: str) -> None:
        """A connection that used to work may merely be old, so its calls get one more try on a new one."""
        self._hung = False
        if self._greetings_due or not self._calls or self._calls[0].repeated:
            self._give_up(reason)
            return
        for call in self._calls:
            call.repeated = True
        self._open()

    def _give_up(self, reason: str) -> None:
        self.close()
        calls, self._calls, self._backlog = self._calls, deque(), 0
        for call in calls:
            self._fail(call, reason)

    def _fail(self, call: Call, reason: str) -> None:
        call.reply, call.error = None, reason
        call.finish(call)

    def _patience(self) -> float:
        if self._connecting or self._socket is None:
            return self._timeouts.connect
        return self._timeouts.write if self._awaiting_room else self._timeouts.read

    def _set_timer(self) -> None:
        self._timer_set = True
        self._loop.call_later(min(self._timeouts) / 4, self._check_progress)

    def _check_progress(self) -> None:
        self._read()  # if this process was the slow one, the answer is already here
        if (self._calls or self._hung) and monotonic() - self._progress_at > self._patience():
            if self._connecting and self._addresses:
                self._connect("timed out")
            else:
                self._hung = True
                self._progress_at = monotonic()
                self._resolver.refresh()
                self._give_up("timed out")
                if self._socket is None:
                    self._open()
        self._timer_set = False
        if self._calls or self._hung:
            self._set_timer()


def _greeting(endpoint: Endpoint, scripts: Sequence[bytes]) -> list[bytes]:
    commands: list[tuple[Any, ...]] = [*endpoint.sign_in]
    if endpoint.db:
        commands.append(("SELECT", endpoint.db))
    commands += [("SCRIPT", "LOAD", script) for script in scripts] or [("PING",)]
    return [pack(command) for command in commands]


def unpack(command: bytes) -> list[bytes]:
    """The words of a packed command."""
    reader = Reader()
    reader.feed(command)
    return cast(list[bytes], reader.gets())
