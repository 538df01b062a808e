"""Making and ending matches. Whatever changes a pair's state holds `lock_pair` for them."""

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from cmb import events
from cmb.errors import NotFoundError
from cmb.sql import lock_pair
from matching.decisions.events import Matched, MatchEnded
from matching.decisions.models import Match, MatchSide


def between(one: int, other: int) -> QuerySet[Match]:
    return Match.objects.filter(low=min(one, other), high=max(one, other))


def matches_of(member: int) -> QuerySet[Match]:
    return Match.objects.filter(Q(low=member) | Q(high=member))


def make_match(one: int, other: int) -> Match | None:
    """The pair's live match, made now unless they have had one."""
    if match := between(one, other).first():
        return None if match.ended_at else match
    match = Match.objects.create(low_id=min(one, other), high_id=max(one, other))
    MatchSide.objects.bulk_create(
        MatchSide(match=match, owner_id=owner, other_id=partner, created_at=match.created_at)
        for owner, partner in ((one, other), (other, one))
    )
    events.publish(Matched(match.pk))
    return match


@transaction.atomic
def end_match(one: int, other: int) -> None:
    """End the pair's match, if they have a live one."""
    lock_pair(one, other)
    if match := between(one, other).filter(ended_at=None).first():
        match.ended_at = timezone.now()
        match.save(update_fields=["ended_at"])
        events.publish(MatchEnded(match.pk))
        match.sides.all().delete()


def end_all_matches(member: int) -> None:
    """Their rows stay, as the other people's history."""
    for low, high in matches_of(member).filter(ended_at=None).values_list("low", "high"):
        end_match(low, high)


def unmatch(member: int, public_id: str) -> None:
    match = matches_of(member).filter(public_id=public_id).first()
    if match is None:
        raise NotFoundError()
    end_match(match.low_id, match.high_id)
