"""One open connection. While it is idle it has no task but the one that waits for its frames."""

import asyncio
import secrets
from collections.abc import Callable

from cmb.clock import microseconds
from cmb.errors import DomainError
from cmb.web.asgi_types import Send
from matching.chat.change_pages import Position
from matching.chat.live.frames import TooSlowError

LONGEST_SEND_SECONDS = 10.0


class Stream:
    __slots__ = (
        "_ending", "_send", "after", "error", "is_caught_up", "is_stale", "member", "name", "newer", "sending", "token"
    )  # fmt: skip

    def __init__(self, member: int, token: int, after: int, send: Send, ending: asyncio.Timeout) -> None:
        self.member, self.token, self.after, self._send, self._ending = member, token, after, send, ending
        self.name = f"{microseconds():016x}{secrets.token_hex(4)}"  # Names sort by age.
        self.newer: tuple[str, ...] = ()  # The member's streams, on any machine, that opened after this one.
        self.sending: asyncio.Task[None] | None = None
        self.is_stale = False  # Its log may have entries that it has not read.
        self.is_caught_up = False  # The app has been told that there is no more.
        self.error: DomainError | None = None

    @property
    def position(self) -> Position:
        return Position(self.member, self.after)

    def end(self, error: DomainError) -> None:
        """Interrupt the task that waits for frames, which says goodbye."""
        if self.error is None:
            self.error = error
            self._ending.reschedule(0)

    def send(self, frame: str, then: Callable[[Stream], None]) -> None:
        """Frames leave in order. `then` is called when none is left to send."""
        self.sending = asyncio.create_task(self._send_after(self.sending, frame, then))

    async def _send_after(self, last: asyncio.Task[None] | None, frame: str, then: Callable[[Stream], None]) -> None:
        try:
            async with asyncio.timeout(LONGEST_SEND_SECONDS):
                if last:
                    await last
                if self.error is None:
                    await self._send({"type": "websocket.send", "text": frame})
        except OSError, RuntimeError:  # Too slow, or gone. Servers differ in what they raise for that.
            self.end(TooSlowError())
        if self.sending is asyncio.current_task():
            self.sending = None
            then(self)
