"""The part of a conversation that a report keeps, and the sealing of a deleted member's conversations."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Q, QuerySet

from cmb.errors import NotFoundError
from matching.chat.models import Message
from matching.decisions.matches import between, end_match
from matching.decisions.models import Match, MatchSide
from matching.people.access import reachable
from matching.safety import sealing
from matching.safety.models import Report

NEWEST = 100
AROUND_REPORTED = 20

Line = dict[str, Any]


def copy_messages(report: Report) -> list[Line]:
    """The newest messages and those around the reported one, oldest first. The match may have ended."""
    match = between(report.reporter_id, report.reported_id).first()
    said = _lines(_worth_reading(match, report.message), report.reported_id) if match else []
    said = sealing.open_evidence(report.reported_id, report.reporter_id, "messages", said)
    kept = set(range(len(said))[-NEWEST:])
    theirs = {line["id"]: place for place, line in enumerate(said) if line["from"] == "reported"}
    if (place := theirs.get(report.message)) is not None:
        kept.update(range(place - AROUND_REPORTED, place + AROUND_REPORTED + 1))
    elif report.message and (match is None or _is_open_to(report.reporter_id, match)):
        # Of a closed conversation, a refusal would tell whether it has been erased, and so what became of its owner.
        raise NotFoundError("This person sent you no such message.")
    return [line for place, line in enumerate(said) if place in kept]


def whole_conversations(member: int) -> Iterator[tuple[int, list[Line]]]:
    """For sealing. All of each, since any message may yet be reported."""
    for match in Match.objects.filter(Q(low=member) | Q(high=member)):
        if match.ended_at is None:
            end_match(match.low_id, match.high_id)  # This waits for a message that is on its way.
        if said := _lines(Message.objects.filter(match=match), member):
            yield match.low_id + match.high_id - member, said


def _worth_reading(match: Match, reported: str) -> QuerySet[Message]:
    """Spares a report the reading of a long conversation."""
    newest_first = Message.objects.filter(match=match).order_by("-created_at", "-pk")
    wanted = Q(pk__in=newest_first[:NEWEST])
    if reported and (message := newest_first.filter(public_id=reported).first()):
        before = Q(created_at__lt=message.created_at) | Q(created_at=message.created_at, pk__lte=message.pk)
        wanted |= Q(pk__in=newest_first.filter(before)[: AROUND_REPORTED + 1])
        wanted |= Q(pk__in=newest_first.exclude(before).reverse()[:AROUND_REPORTED])
    return newest_first.filter(wanted)


def _lines(messages: QuerySet[Message], reported: int) -> list[Line]:
    return [
        {
            "id": one.public_id,
            "from": "reported" if one.sender_id == reported else "reporter",
            "text": one.text,
            "at": one.created_at.isoformat(),
            **({"retracted_at": one.retracted_at.isoformat()} if one.retracted_at else {}),
        }
        for one in messages.order_by("created_at", "pk")
    ]


def _is_open_to(member: int, match: Match) -> bool:
    return MatchSide.objects.filter(reachable(member, "other"), match=match, owner=member).exists()
