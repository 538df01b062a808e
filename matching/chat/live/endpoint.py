"""The ASGI application behind /api/v1/stream/."""

import asyncio
from contextlib import suppress
from datetime import timedelta
from functools import lru_cache
from time import monotonic

from django.db import Error as DatabaseError
from rest_framework.exceptions import AuthenticationFailed

from cmb.errors import DomainError, ThrottledError, UnavailableError
from cmb.throttling import Throttle
from cmb.web.asgi_types import Receive, Scope, Send
from cmb.web.threads import in_thread
from matching.chat import cursors, reading
from matching.chat.live import frames, signals
from matching.chat.live.hub import Hub
from matching.chat.live.stream import Stream
from matching.people.authentication import sign_in
from matching.people.tokens import read_claim

OPENING = Throttle("streams", 60, timedelta(minutes=1))
HELLO_SECONDS = 5.0
FAREWELL_SECONDS = 1.0
TYPING_SECONDS = 1.0
# An `ack` that moves on is not counted: there can be only as many as there are changes.
FRAMES_A_SECOND = 50


@lru_cache(maxsize=1)
def _hub_of(loop: asyncio.AbstractEventLoop) -> Hub:
    return Hub()


async def application(scope: Scope, receive: Receive, send: Send) -> None:
    """Any origin may connect: the token is in a frame, so a browser adds no credential by itself."""
    await receive()
    await send({"type": "websocket.accept"})
    scope["headers"] = ()  # They would last as long as the connection.
    try:
        await _serve(receive, send)
    except DomainError as error:
        with suppress(OSError, RuntimeError):
            async with asyncio.timeout(FAREWELL_SECONDS):
                for message in frames.farewell(error):
                    await send(message)


async def _serve(receive: Receive, send: Send) -> None:
    if not (admitted := await _greet(receive)):
        return
    hub = _hub_of(asyncio.get_running_loop())
    with suppress(TimeoutError):
        async with asyncio.timeout(None) as ending:
            stream = Stream(*admitted, send, ending)
            hub.add(stream)
            try:
                await _listen(hub, stream, receive)
                return
            finally:
                stream.error = stream.error or DomainError()  # Nothing more is sent, or read for it.
                hub.remove(stream)
    raise stream.error or UnavailableError()


async def _greet(receive: Receive) -> tuple[int, int, int] | None:
    try:
        message = await asyncio.wait_for(receive(), HELLO_SECONDS)
    except TimeoutError:
        raise frames.TooSlowError from None
    if message["type"] != "websocket.receive":
        return None
    try:
        return await in_thread(_admit, frames.decode(frames.HELLO, message))
    except AuthenticationFailed:
        raise frames.SignedOutError from None
    except DatabaseError:
        raise UnavailableError from None


def _admit(hello: frames.Hello) -> tuple[int, int, int]:
    """The member, their token's id, and the number of the last change that they have."""
    if not (claim := read_claim(hello.token)):
        raise frames.SignedOutError
    member = sign_in(claim)
    OPENING.spend(member.token_id)
    return member.pk, member.token_id, cursors.starting_point(member.pk, hello.cursor)


async def _listen(hub: Hub, stream: Stream, receive: Receive) -> None:
    typed_at = second_began = 0.0
    this_second = acknowledged = 0
    while (message := await receive())["type"] == "websocket.receive":
        frame, now = frames.decode(frames.LATER, message), monotonic()
        del message
        if isinstance(frame, frames.Ack):
            if (number := cursors.number_in(stream.member, frame.cursor)) > acknowledged:
                hub.acknowledge(stream.member, acknowledged := number)
                continue
        elif now - typed_at >= TYPING_SECONDS:
            typed_at = now
            with suppress(DatabaseError, UnavailableError):
                await in_thread(_tell_of_typing, stream.member, frame.match_id)
        if now - second_began > 1:
            second_began, this_second = now, 0
        if (this_second := this_second + 1) > FRAMES_A_SECOND:
            raise ThrottledError(f"More than {FRAMES_A_SECOND} frames came in a second.", retry_after=1)


def _tell_of_typing(member: int, match: str) -> None:
    """A match that is not theirs, or has ended, is passed over in silence."""
    for conversation in reading.conversations(member, [match]).values():
        signals.send([(conversation.other, signals.TYPING + match)])
