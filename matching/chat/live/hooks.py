"""Serves the stream, and wakes it for whatever may have made a token invalid."""

from typing import Any

from cmb import indexes
from cmb.events import Delivery, batch_subscriber, subscriber
from cmb.routes import API_PREFIX
from cmb.web.sockets import SOCKETS
from matching.chat.live import endpoint, signals
from matching.people.events import Erased, ProfilesLoaded, SignedOut
from matching.safety.events import BarChanged

SOCKETS.add(f"{API_PREFIX}stream/", endpoint.application)
indexes.register(indexes.Index("stream receipts", 1, ["live:read:*"]))


@batch_subscriber("chat.check_streams", SignedOut, Erased, BarChanged, delivery=Delivery.BEST_EFFORT)
def check_streams(events: list[Any]) -> None:
    signals.wake({event.profile for event in events})


@subscriber("chat.check_all_streams", ProfilesLoaded, delivery=Delivery.BEST_EFFORT)
def check_all_streams(_: ProfilesLoaded) -> None:
    """A file may ban people."""
    signals.wake([signals.EVERYONE])
