"""A connection on which Redis reports changes to what it has read, whoever makes them (CLIENT TRACKING)."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

from hiredis import PushNotification, ReplyError

from crdt.wire.endpoints import Endpoint
from crdt.wire.link import Call, Link, Pipeline, Timeouts, pack
from crdt.wire.reactors import Loop

_TRACK = [pack(("HELLO", 3)), pack(("CLIENT", "TRACKING", "ON"))]


class TrackedLink(Link):
    """Removes from `known` each name that may have changed, before it delivers any reply that shows the change.

    Its pipelines must be of ranges with scores.
    """

    def __init__(
        self, endpoint: Endpoint, loop: Loop, timeouts: Timeouts, scripts: Sequence[bytes], known: dict[bytes, Any]
    ) -> None:
        super().__init__(endpoint, loop, timeouts, scripts)
        self._greeting += _TRACK
        self._known = known
        self._refused = False

    def close(self) -> None:
        self._known.clear()
        self._refused = False
        super().close()

    def _answer(self, reply: Any) -> None:
        if type(reply) is PushNotification:
            if reply[0] == b"invalidate" and reply[1] is not None:
                for name in reply[1]:
                    self._known.pop(name, None)
            else:  # the database was flushed
                self._known.clear()
        elif type(reply) is ReplyError and 0 < self._greetings_due <= len(_TRACK):
            self._refused = True  # by an ACL or a proxy: reads still work
            super()._answer(None)
        else:
            super()._answer(reply)

    def _deliver(self, call: Call) -> None:
        if self._refused:
            self._known.clear()
        elif call.error is None and type(call.command) is Pipeline:  # RESP3 pairs each member with its score
            call.reply = [list(chain.from_iterable(pairs)) for pairs in call.reply]
        call.finish(call)
