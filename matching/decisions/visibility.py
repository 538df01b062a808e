"""Whom a member may look at."""

from cmb.sql import Statement
from matching.decisions.rules import ELIGIBLE_SQL, LIKES_ME_SQL, PAIR_SQL, UNSEEN_SQL
from matching.people.access import REACHABLE_SQL
from matching.people.preferences import today

# One probe of the pair's index. With EXISTS and an OR, PostgreSQL reads all of the viewer's matches.
_MATCHED = (
    "(SELECT ended_at IS NULL FROM decisions_match WHERE low_id = CASE WHEN v.id < c.id THEN v.id ELSE c.id END"
    " AND high_id = CASE WHEN v.id < c.id THEN c.id ELSE v.id END)"
)
_visible = Statement(
    f"SELECT 1 {PAIR_SQL} AND ({ELIGIBLE_SQL} AND {UNSEEN_SQL} OR ({LIKES_ME_SQL} OR {_MATCHED}) AND {REACHABLE_SQL})"
)


def is_visible(viewer: int, other: int) -> bool:
    """Whether they are in the viewer's feed, likes or matches."""
    return bool(_visible.rows(viewer=viewer, candidate=other, today=today()))
