"""Making and ending matches. Whatever changes a pair's state holds `lock_pair` for them."""

from collections.abc import Mapping, Sequence
from datetime import UTC

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from cmb import events
from cmb.errors import NotFoundError
from cmb.sql import ONE, OTHER, Pair, Statement, insert_many, lock_pair, ordered, packed, timestamp
from matching.decisions.events import Matched, MatchEnded
from matching.decisions.models import Match
from matching.people.models import new_public_id

_add_sides = Statement(
    f"""INSERT INTO decisions_matchside (match_id, owner_id, other_id, created_at)
    SELECT m.id, CASE side WHEN 0 THEN low_id ELSE high_id END,
        CASE side WHEN 0 THEN high_id ELSE low_id END, created_at
    FROM INTEGERS(:pairs) CROSS JOIN decisions_match m CROSS JOIN (SELECT 0 AS side UNION ALL SELECT 1) sides
    WHERE low_id = {ONE} AND high_id = {OTHER} AND ended_at IS NULL RETURNING match_id"""
)
_between = Statement(
    "SELECT low_id, high_id, m.id, public_id, created_at, ended_at IS NULL FROM INTEGERS(:pairs)"
    f" CROSS JOIN decisions_match m WHERE low_id = {ONE} AND high_id = {OTHER}"
)


def between(one: int, other: int) -> QuerySet[Match]:
    return Match.objects.filter(low=min(one, other), high=max(one, other))


def matches_of(member: int) -> QuerySet[Match]:
    return Match.objects.filter(Q(low=member) | Q(high=member))


def insert_matches(times: Mapping[Pair, tuple[str, str | None]]) -> list[int]:
    """Write matches, from when each began and ended, for ordered pairs that never had one. Nobody is told.

    Returns the ids of the live ones.
    """
    rows = [(new_public_id(), *pair, *span) for pair, span in times.items()]
    insert_many(Match, ("public_id", "low_id", "high_id", "created_at", "ended_at"), rows)
    return list({match for (match,) in _add_sides.rows(pairs=packed(times))})


def make_matches(member: int, others: Sequence[int]) -> dict[int, Match]:
    """The member's live match with each of the others, made now unless they have had one."""
    pairs = {ordered(member, other): other for other in others}
    had = {(low, high): rest for low, high, *rest in _between.rows(pairs=packed(pairs))}
    if new := dict.fromkeys((pair for pair in pairs if pair not in had), (timestamp(timezone.now()), None)):
        made = sorted(insert_matches(new))
        had |= {(low, high): rest for low, high, *rest in _between.rows(pairs=packed(new))}
        events.publish_many(map(Matched, made))
    return {
        pairs[low, high]: Match(pk, public_id, low, high, created_at.replace(tzinfo=UTC))
        for (low, high), (pk, public_id, created_at, is_live) in had.items()
        if is_live
    }


def make_match(one: int, other: int) -> Match | None:
    return make_matches(one, [other]).get(other)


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
