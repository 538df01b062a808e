"""The part of a conversation that a report keeps."""

from typing import Any

from cmb.errors import NotFoundError
from matching.chat.models import Message
from matching.decisions.matches import between
from matching.safety.models import Report

NEWEST = 100
AROUND_REPORTED = 20


def copy_messages(report: Report) -> list[dict[str, Any]]:
    """The newest messages and those around the reported one, oldest first. The match may have ended."""
    said = Message.objects.filter(match=between(report.reporter_id, report.reported_id).first())
    newest_first = said.order_by("-created_at", "-pk")
    kept = set(newest_first[:NEWEST])
    if report.message:
        reported = said.filter(public_id=report.message, sender=report.reported_id).first()
        if reported is None:
            raise NotFoundError("This person sent you no such message.")
        kept.add(reported)
        kept.update(newest_first.filter(created_at__lte=reported.created_at)[: AROUND_REPORTED + 1])
        kept.update(newest_first.filter(created_at__gt=reported.created_at).reverse()[:AROUND_REPORTED])
    return [
        {
            "id": message.public_id,
            "from": "reported" if message.sender_id == report.reported_id else "reporter",
            "text": message.text,
            "at": message.created_at.isoformat(),
        }
        for message in sorted(kept, key=lambda message: (message.created_at, message.pk))
    ]
