"""Whom a member may look at."""

from cmb.sql import Statement
from matching.decisions.rules import ELIGIBLE_SQL, LIKES_ME_SQL, PAIR_SQL, UNSEEN_SQL, match_between_sql
from matching.people.access import REACHABLE_SQL
from matching.people.plans import terms
from matching.people.preferences import today

_MATCHED = f"(SELECT ended_at IS NULL {match_between_sql('v.id', 'c.id')})"
_IN_MY_LIKES = f"NOT c.held AND {LIKES_ME_SQL} AND {terms.sees_likes_sql('v.id')}"
_visible = Statement(
    f"SELECT 1 {PAIR_SQL} AND ({ELIGIBLE_SQL} AND {UNSEEN_SQL} OR ({_IN_MY_LIKES} OR {_MATCHED}) AND {REACHABLE_SQL})"
)


def is_visible(viewer: int, other: int) -> bool:
    """Whether they are in the viewer's feed, likes or matches."""
    return bool(_visible.rows(viewer=viewer, candidate=other, today=today()))
