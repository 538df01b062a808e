"""The baseline: a Channels consumer in a group for each member.

It signs in and stores messages with the product's own functions, so only their carriage differs. It is spared HTTP,
the token's check on each message and delivery, and the product's wake-ups.
"""

import json
from typing import Any

import django
from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer
from channels.routing import ProtocolTypeRouter
from django.conf import settings

django.setup()

from cmb.events import Delivery, subscriber  # noqa: E402
from matching.chat import messages  # noqa: E402
from matching.chat.events import MessageSent  # noqa: E402
from matching.chat.live import frames, signals  # noqa: E402
from matching.chat.messages import SENDING  # noqa: E402
from matching.people.authentication import sign_in  # noqa: E402
from matching.people.tokens import read_claim  # noqa: E402

settings.CHANNEL_LAYERS = {
    "default": {
        "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",  # The quicker of its two layers.
        "CONFIG": {"hosts": [{"address": settings.REDIS_URL, "socket_timeout": None, "max_connections": 1000}]},
    }
}
signals.wake = lambda members: None
_recipients: dict[int, int] = {}


@subscriber("benchmark.note_recipient", MessageSent, delivery=Delivery.BEST_EFFORT)
def _note_recipient(sent: MessageSent) -> None:
    _recipients[sent.sender] = sent.recipient


def _store(sender: int, frame: dict[str, str]) -> dict[str, Any]:
    SENDING.spend(sender)
    return messages.send_message(sender, frame["match"], text=frame["text"], client_id=frame["client_id"])[0]


# Not thread-sensitive: by default, all of a process's SQL would wait for one thread.
_sign_in = database_sync_to_async(sign_in, thread_sensitive=False)
_store_in_thread = database_sync_to_async(_store, thread_sensitive=False)


class Consumer(AsyncWebsocketConsumer):  # type: ignore[misc]
    member = 0

    async def receive(self, text_data: str) -> None:
        frame = json.loads(text_data)
        if not self.member:
            self.member = (await _sign_in(read_claim(frame["token"]))).pk
            await self.channel_layer.group_add(f"member{self.member}", self.channel_name)
            await self.send(frames.encode({"results": []}))
            return
        change = {"type": "message", "match_id": frame["match"], "message": await _store_in_thread(self.member, frame)}
        event = {"type": "deliver", "text": frames.encode({"results": [change]})}
        for member in (_recipients[self.member], self.member):
            await self.channel_layer.group_send(f"member{member}", event)

    async def deliver(self, event: dict[str, str]) -> None:
        await self.send(event["text"])

    async def disconnect(self, code: int) -> None:
        await self.channel_layer.group_discard(f"member{self.member}", self.channel_name)


application = ProtocolTypeRouter({"websocket": Consumer.as_asgi()})
