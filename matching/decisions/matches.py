"""Making and ending matches. Whatever changes a pair's state holds `lock_pair` for them."""

from django.db import transaction
from django.db.models import Q, QuerySet
from django.dispatch import Signal
from django.utils import timezone

from cmb import outbox
from cmb.errors import NotFoundError
from cmb.sql import lock_pair
from matching.decisions.models import Match, MatchSide

# Sent with `match`, inside the transaction.
match_made = Signal()
match_ended = Signal()
# An outbox topic. The subject is the match's id.
MATCH_MADE = "match.made"


def between(one: int, other: int) -> QuerySet[Match]:
    return Match.objects.filter(low=min(one, other), high=max(one, other))


def make_match(one: int, other: int) -> Match | None:
    """The pair's live match, made now unless they have had one."""
    if match := between(one, other).first():
        return None if match.ended_at else match
    match = Match.objects.create(low_id=min(one, other), high_id=max(one, other))
    MatchSide.objects.bulk_create(
        MatchSide(match=match, owner_id=owner, other_id=partner, created_at=match.created_at)
        for owner, partner in ((one, other), (other, one))
    )
    match_made.send(Match, match=match)
    outbox.publish(MATCH_MADE, [match.pk])
    return match


@transaction.atomic
def end_match(one: int, other: int) -> None:
    """End the pair's match, if they have a live one."""
    lock_pair(one, other)
    if match := between(one, other).filter(ended_at=None).first():
        match.ended_at = timezone.now()
        match.save(update_fields=["ended_at"])
        match_ended.send(Match, match=match)
        match.sides.all().delete()


def unmatch(member: int, public_id: str) -> None:
    match = Match.objects.filter(Q(low=member) | Q(high=member), public_id=public_id).first()
    if match is None:
        raise NotFoundError()
    end_match(match.low_id, match.high_id)
