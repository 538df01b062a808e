"""Finding other members by public id, and the conditions that hide them."""

from collections.abc import Sequence

from django.db.models import Exists, OuterRef, Q

from cmb.errors import NotFoundError
from cmb.sql import Statement
from matching.people.models import PRESENT, Block

# Scalar subqueries, because PostgreSQL may answer NOT EXISTS by reading the viewer's whole history.
UNBLOCKED_SQL = (
    "(SELECT 1 FROM people_block WHERE blocker_id = v.id AND blocked_id = c.id) IS NULL"
    " AND (SELECT 1 FROM people_block WHERE blocker_id = c.id AND blocked_id = v.id) IS NULL"
)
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
    blocks = Block.objects.filter(
        Q(blocker=viewer, blocked=OuterRef(field)) | Q(blocker=OuterRef(field), blocked=viewer)
    )
    return Q(**{f"{field}__status__in": PRESENT}) & ~Q(Exists(blocks))
