from contextlib import suppress
from datetime import datetime
from typing import Any, TypedDict

from django.conf import settings
from django.db import connection
from django.utils.translation import gettext_lazy as _
from rest_framework.fields import CharField

from cmb import personal_data
from cmb.events import Delivery, subscriber
from cmb.queue.durable import REDIS_ERRORS
from cmb.webhooks.payloads import Data, webhook
from matching.chat import evidence, held_messages, jobs, kinds, lifecycle, likes, notifications, safety_notices
from matching.chat.events import MessageSent, Notified
from matching.chat.live import hooks  # noqa: F401
from matching.chat.models import Change, ChangeCounter, Message, Mute, Notification, PreviewOptOut, PushToken, Thread
from matching.chat.push import pending, services
from matching.decisions.events import LikeWithdrawn, Matched, MatchEnded
from matching.decisions.likes import LIKE_WRITES
from matching.decisions.matches import end_all_matches, matches_of
from matching.people.events import CardChanged
from matching.people.webhooks import members
from matching.safety import reports, sealing
from matching.safety.events import BarChanged, Sanctioned
from matching.screening.events import Held, HoldClosed

reports.EVIDENCE.add("messages", evidence.copy_messages)
sealing.SOURCES.add("messages", evidence.whole_conversations)
personal_data.not_exported(Change, Thread, because="They only point at matches and messages.")

_ABOUT_MATCH = {"match": CharField(), "profile": CharField(help_text="The other person."), "name": CharField()}
kinds.register(
    kinds.MATCH,
    _ABOUT_MATCH,
    title=_("New match"),
    body=_("You and {name} like each other."),
    discreet_body=_("You have a new match."),
)
kinds.register(
    kinds.MESSAGE,
    {**_ABOUT_MATCH, "message": CharField(), "preview": CharField()},
    title="{name}",
    body="{preview}",
    discreet_body=_("You have a new message."),
)
kinds.register(kinds.LIKE, {}, body=_("Someone likes you."), discreet_body=_("Someone likes you."))
kinds.register(kinds.WARNING, {"reason": CharField()}, mutable=False, body=_("You have a message from our moderators."))

LIKE_WRITES.add("chat.tell_of_like", likes.WRITES)
subscriber("chat.show_new_card", CardChanged)(lifecycle.show_new_card)
subscriber("chat.begin", Matched, delivery=Delivery.IN_TRANSACTION)(lifecycle.begin)
subscriber("chat.end", MatchEnded, delivery=Delivery.IN_TRANSACTION)(lifecycle.end)
subscriber("chat.hide_or_restore", BarChanged, delivery=Delivery.IN_TRANSACTION)(lifecycle.hide_or_restore)
subscriber("chat.deliver_warning", Sanctioned, delivery=Delivery.IN_TRANSACTION)(lifecycle.deliver_warning)
subscriber("chat.tell_of_hold", Held, delivery=Delivery.IN_TRANSACTION)(safety_notices.tell_of_hold)
subscriber("chat.tell_of_outcome", HoldClosed, delivery=Delivery.IN_TRANSACTION)(safety_notices.tell_of_outcome)
subscriber("chat.warn_of_scammer", Sanctioned)(safety_notices.warn_of_scammer)
subscriber("chat.deliver_released", HoldClosed)(held_messages.deliver)


@subscriber("chat.forget_like", LikeWithdrawn, delivery=Delivery.IN_TRANSACTION)
def forget_like(withdrawn: LikeWithdrawn) -> None:
    likes.withdraw_if_answered(withdrawn.liked)


@subscriber("chat.push", Notified, delivery=Delivery.IN_TRANSACTION)
def schedule_pushes(notified: Notified) -> None:
    priority = kinds.KINDS[notified.kind].push_priority
    items = [str(pk) for pk in notified.notifications]
    for job, wanted, delay in (
        (jobs.deliver_pushes, settings.PUSH_WEBHOOK_URL, pending.delay_of(notified.kind)),
        (jobs.route_pushes, services.configured(), None),  # Each device's item waits instead.
    ):
        if not wanted:
            continue
        if notified.kind == kinds.LIKE and not connection.in_atomic_block:
            with suppress(*REDIS_ERRORS):  # Likes are many: their pushes get a row in SQL only while Redis is down.
                job.enqueue_many(items, priority=priority, delay=delay)
                continue
        job.enqueue_many_durably(items, priority=priority, delay=delay)


@webhook(MessageSent)
def describe_message(sent: MessageSent) -> Data:
    message, match = Message.objects.values_list("public_id", "match__public_id").get(pk=sent.message)
    sender, recipient = members(sent.sender, sent.recipient)
    return {"message": message, "match": match, "sender": sender, "recipient": recipient}


class ExportedMessage(TypedDict):
    id: str
    match: str
    text: str
    created_at: datetime
    retracted_at: datetime | None


@personal_data.exporter("messages", Message, shape=list[ExportedMessage])
def export_messages(member: int) -> list[dict[str, Any]]:
    """What the member wrote. What others wrote to them is those people's data."""
    sent = Message.objects.filter(match__in=matches_of(member), sender=member).order_by("created_at", "pk")
    return [
        {"id": public_id, "match": match, "text": text, "created_at": at, "retracted_at": retracted_at}
        for public_id, match, text, at, retracted_at in sent.values_list(
            "public_id", "match__public_id", "text", "created_at", "retracted_at"
        )
    ]


class ExportedNotification(TypedDict):
    kind: str
    data: dict[str, Any]
    read: bool
    created_at: datetime


class ExportedPushToken(TypedDict):
    service: str
    token: str


class ExportedNotifications(TypedDict):
    inbox: list[ExportedNotification]
    muted: list[str]
    previews: bool
    push_tokens: list[ExportedPushToken]


@personal_data.exporter("notifications", Notification, Mute, PreviewOptOut, shape=ExportedNotifications)
def export_notifications(member: int) -> dict[str, Any]:
    inbox = Notification.objects.filter(owner=member).order_by("created_at", "pk")
    return {
        "inbox": list(inbox.values("kind", "data", "read", "created_at")),
        "muted": notifications.muted_kinds(member),
        "previews": notifications.shows_previews(member),
        "push_tokens": list(PushToken.objects.filter(api_token__profile=member).values("service", "token")),
    }


@personal_data.eraser("conversations", Message, Thread, Change, Notification, Mute, PreviewOptOut)
def erase_conversations(member: int) -> None:
    """Both halves go, since the answers speak of the person too."""
    end_all_matches(member)  # First, so that no message can follow.
    for match in matches_of(member):
        Message.objects.filter(match=match).delete()
    for model in (Change, Notification, Mute, PreviewOptOut):
        model.objects.filter(owner=member).delete()
    Change.objects.filter(liker=member).delete()
    ChangeCounter.objects.filter(pk=member).delete()
    PushToken.objects.filter(api_token__profile=member).delete()
