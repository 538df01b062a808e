from datetime import time
from typing import Any

from django.db.models import Q, QuerySet

from cmb import personal_data
from cmb.queue.jobs import periodic
from matching.chat import evidence, notifications
from matching.chat.models import Change, ChangeCounter, Message, Mute, Notification, PushToken
from matching.decisions.matches import end_match
from matching.decisions.models import Match
from matching.safety import reports, sealing

reports.evidence("messages")(evidence.copy_messages)
sealing.source("messages")(evidence.whole_conversations)
periodic("notifications.drop_old", daily_at=time(4, 10))(notifications.drop_old)


def _matches_of(member: int) -> QuerySet[Match]:
    return Match.objects.filter(Q(low=member) | Q(high=member))


@personal_data.exporter("messages")
def export_messages(member: int) -> list[dict[str, Any]]:
    """What the member wrote. What others wrote to them is those people's data."""
    sent = Message.objects.filter(match__in=_matches_of(member), sender=member).order_by("created_at", "pk")
    return [
        {"id": public_id, "match": match, "text": text, "created_at": at}
        for public_id, match, text, at in sent.values_list("public_id", "match__public_id", "text", "created_at")
    ]


@personal_data.exporter("notifications")
def export_notifications(member: int) -> dict[str, Any]:
    inbox = Notification.objects.filter(owner=member).order_by("created_at", "pk")
    return {
        "inbox": list(inbox.values("kind", "data", "read", "created_at")),
        "muted": notifications.muted_kinds(member),
        "push_tokens": list(PushToken.objects.filter(api_token__profile=member).values("service", "token")),
    }


@personal_data.eraser("conversations")
def erase_conversations(member: int) -> None:
    """Both halves go, since the answers speak of the person too."""
    for match in _matches_of(member):
        if match.ended_at is None:
            end_match(match.low_id, match.high_id)
        Message.objects.filter(match=match).delete()
    for model in (Change, Notification, Mute):
        model.objects.filter(owner=member).delete()
    ChangeCounter.objects.filter(pk=member).delete()
    PushToken.objects.filter(api_token__profile=member).delete()
