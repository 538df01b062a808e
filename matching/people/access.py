"""Finding other members by public id, and the conditions that hide them."""

from collections.abc import Sequence
from typing import TypeVar

from django.db.models import Exists, OuterRef, Q, QuerySet

from cmb.errors import NotFoundError
from cmb.sql import Statement
from matching.people.models import PRESENT, Block

T = TypeVar("T")


def no_block_sql(blocker: str, blocked: str) -> str:
    # A scalar subquery, because PostgreSQL may answer NOT EXISTS by reading the viewer's whole history.
    return f"(SELECT 1 FROM people_block WHERE blocker_id = {blocker} AND blocked_id = {blocked}) IS NULL"


def _both_ways[T](one: T, other: T) -> tuple[tuple[T, T], ...]:
    """The block rule: a block parts two people whichever of them made it. Each item is a blocker and a blocked."""
    return (one, other), (other, one)


def unblocked_sql(one: str, other: str) -> str:
    """Takes SQL expressions for two ids."""
    return " AND ".join(no_block_sql(*way) for way in _both_ways(one, other))


def blocked_among_sql(member: str, listed: str) -> str:
    """A query for those of a list whom a block parts from the member: two look-ups, not two for each."""
    return " UNION ALL ".join(
        f"SELECT {theirs} FROM people_block WHERE {mine} = {member} AND {theirs} IN {listed}"
        for mine, theirs in _both_ways("blocker_id", "blocked_id")
    )


def blocks_between(one: int | OuterRef, other: int | OuterRef) -> QuerySet[Block]:
    ways = (Q(blocker=blocker, blocked=blocked) for blocker, blocked in _both_ways(one, other))
    return Block.objects.filter(Q(*ways, _connector=Q.OR))


UNBLOCKED_SQL = unblocked_sql("v.id", "c.id")
# What being in someone's likes or matches takes; preferences play no part.
REACHABLE_SQL = f"c.status IN ('active', 'paused') AND {UNBLOCKED_SQL}"

_find = Statement("SELECT id FROM people_profile WHERE public_id IN TEXTS(:public_ids)")


def find_ids(public_ids: Sequence[str]) -> list[int]:
    """The profiles that exist, in no order. This checks no access: the caller must."""
    return [found for (found,) in _find.rows(public_ids=[one for one in public_ids if one.isascii() and one.isalnum()])]


def find_id(public_id: str) -> int:
    for found in find_ids([public_id]):
        return found
    raise NotFoundError()


def reachable(viewer: int, field: str) -> Q:
    """REACHABLE_SQL for the ORM: keeps rows whose profile in `field` the viewer may still deal with."""
    return Q(**{f"{field}__status__in": PRESENT}) & ~Q(Exists(blocks_between(viewer, OuterRef(field))))
