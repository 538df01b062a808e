"""All the streams of one process. They share one subscription to Redis, and their logs are read together."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from itertools import batched, islice
from time import monotonic

from django.conf import settings
from django.db import Error as DatabaseError

from cmb.errors import UnavailableError
from cmb.redis.pubsub import Listener
from cmb.web.threads import in_thread
from matching.chat import change_pages
from matching.chat.change_pages import ChangePage
from matching.chat.live import frames, receipts, signals
from matching.chat.live.stream import Stream
from matching.people import tokens

logger = logging.getLogger(__name__)

MOST_STREAMS_A_MEMBER = 10
PAGE_SIZE = 50
READ_AT_ONCE = 100
SWEPT_AT_ONCE = 500
# A sweep asks SQL what no signal told: its sender may have died after the commit, or Redis may be away.
SWEEP_SECONDS = 5.0
SWEEP_WITHOUT_REDIS_SECONDS = 0.4
HEARTBEAT_SECONDS = 25.0
RETRY_SECONDS = 0.25
_TICK_SECONDS = 0.1


class Hub:
    def __init__(self) -> None:
        self._streams: dict[int, list[Stream]] = {}
        self._to_read: dict[Stream, None] = {}  # In the order in which they were woken.
        self._woken = asyncio.Event()
        self._swept_at = monotonic()
        self._signals: list[tuple[int, str]] = []
        self._receipts: dict[int, int] = {}
        self._listener = Listener(settings.REDIS_URL, self._hear)
        self._listener.subscribe(signals.channel_of(signals.EVERYONE))
        duties = (self._listener.run, self._read, self._sweep, self._tell_redis, self._beat)
        self._tasks = [asyncio.create_task(_for_ever(duty)) for duty in duties]

    def add(self, stream: Stream) -> None:
        if stream.member not in self._streams:
            self._listener.subscribe(signals.channel_of(stream.member))
        self._announce(stream.member, signals.OPENED + stream.name)
        self._streams.setdefault(stream.member, []).append(stream)
        self._wake(stream)

    def remove(self, stream: Stream) -> None:
        self._streams[stream.member].remove(stream)
        self._to_read.pop(stream, None)
        self._announce(stream.member, signals.CLOSED + stream.name)
        if not self._streams[stream.member]:
            del self._streams[stream.member]
            self._listener.unsubscribe(signals.channel_of(stream.member))

    def acknowledge(self, member: int, number: int) -> None:
        self._receipts[member] = number

    def _announce(self, member: int, signal: str) -> None:
        self._pass_on(member, signal)  # At once, so that the limit holds here without Redis.
        self._signals.append((member, signal))

    def _hear(self, channel: str, signal: str) -> None:
        member = signals.member_of(channel)
        if member == signals.EVERYONE:
            self._swept_at = min(self._swept_at, monotonic() - SWEEP_SECONDS + SWEEP_WITHOUT_REDIS_SECONDS)
        else:
            self._pass_on(member, signal)

    def _pass_on(self, member: int, signal: str) -> None:
        kind, subject = signal[:1], signal[1:]
        for stream in self._streams.get(member, ()):
            if kind == signals.WAKE:
                self._wake(stream)
            elif kind == signals.TYPING:
                stream.send(frames.encode(frames.Typing(subject)), self._resume)
            elif kind == signals.CLOSED:
                stream.newer = tuple(name for name in stream.newer if name != subject)
            elif kind == signals.OPENED and subject > stream.name and subject not in stream.newer:
                stream.newer += (subject,)
                if len(stream.newer) >= MOST_STREAMS_A_MEMBER:  # The oldest goes: its device has most likely left.
                    stream.end(frames.ReplacedError())

    def _wake(self, stream: Stream) -> None:
        stream.is_stale = True
        self._resume(stream)

    def _resume(self, stream: Stream) -> None:
        """Nothing is read for a stream until its last page has left, so a slow reader holds one page at most."""
        if stream.is_stale and not stream.sending and not stream.error:
            self._to_read[stream] = None
            self._woken.set()

    async def _read(self) -> None:
        await self._woken.wait()
        self._woken.clear()
        while streams := list(islice(self._to_read, READ_AT_ONCE)):
            for stream in streams:
                del self._to_read[stream]
                stream.is_stale = False
            try:
                pages = await in_thread(_next_pages, streams)
            except DatabaseError, UnavailableError:
                for stream in streams:
                    self._wake(stream)
                raise
            except Exception:
                for stream in streams:
                    stream.end(UnavailableError())
                self._woken.set()
                raise
            for stream, page in zip(streams, pages, strict=True):
                self._deliver(stream, page)

    def _deliver(self, stream: Stream, page: ChangePage | None) -> None:
        if page is None:
            stream.end(frames.SignedOutError())
            return
        stream.after = page.last_number
        stream.is_stale |= page.has_more
        if page.changes or not (stream.is_caught_up or page.has_more):
            stream.is_caught_up = not page.has_more
            self._to_read.pop(stream, None)
            stream.send(frames.changes(stream.member, page), self._resume)
        self._resume(stream)

    async def _sweep(self) -> None:
        await asyncio.sleep(_TICK_SECONDS)
        interval = SWEEP_SECONDS if self._listener.is_listening else SWEEP_WITHOUT_REDIS_SECONDS
        if monotonic() - self._swept_at < interval:
            return
        self._swept_at = monotonic()
        for streams in batched(list(self._all()), SWEPT_AT_ONCE, strict=False):
            signed_out, behind = await in_thread(_overlooked, streams)
            for stream in signed_out:
                stream.end(frames.SignedOutError())
            for stream in behind:
                self._wake(stream)

    async def _tell_redis(self) -> None:
        await asyncio.sleep(_TICK_SECONDS)
        if self._signals:
            waiting, self._signals = self._signals, []
            await in_thread(signals.send, waiting)
        if self._receipts:
            numbers, self._receipts = self._receipts, {}
            await in_thread(receipts.store, numbers)

    async def _beat(self) -> None:
        """Keeps proxies from closing a quiet stream, and shows either end when the other has gone."""
        groups = list(batched(self._all(), 20, strict=False)) or [()]
        for streams in groups:
            await asyncio.sleep(HEARTBEAT_SECONDS / len(groups))
            for stream in streams:
                if stream.is_caught_up:
                    stream.send(frames.HEARTBEAT, self._resume)

    def _all(self) -> Iterator[Stream]:
        return (stream for streams in self._streams.values() for stream in streams)


async def _for_ever(duty: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            with suppress(DatabaseError, UnavailableError):  # Requests report an outage; streams wait for its end.
                await duty()
                continue
        except Exception:
            logger.exception("The stream's hub failed in %s", duty.__name__)
        await asyncio.sleep(RETRY_SECONDS)


def _next_pages(streams: Sequence[Stream]) -> list[ChangePage | None]:
    """None for one that is signed out. That is asked last, so that nothing written after a sign-out is sent."""
    pages = change_pages.read_pages([stream.position for stream in streams], PAGE_SIZE)
    valid = tokens.still_valid([stream.token for stream in streams])
    return [pages[stream.position] if stream.token in valid else None for stream in streams]


def _overlooked(streams: Sequence[Stream]) -> tuple[list[Stream], list[Stream]]:
    """Those that are signed out, and those that have changes to read."""
    positions = {stream: stream.position for stream in streams}  # The event loop moves them meanwhile.
    behind, valid = change_pages.behind(positions.values()), tokens.still_valid([stream.token for stream in streams])
    return [one for one in streams if one.token not in valid], [one for one in streams if positions[one] in behind]
