"""Whom a member may look at."""

from django.utils import timezone

from cmb.sql import Statement, timestamp
from matching.decisions import rules
from matching.decisions.models import Verdict
from matching.people.access import REACHABLE_SQL
from matching.people.plans import terms
from matching.people.preferences import today

_MATCHED = f"(SELECT ended_at IS NULL {rules.match_between_sql('v.id', 'c.id')})"
_IN_MY_LIKES = f"""NOT c.held AND {rules.LIKES_ME_SQL} AND {terms.sees_likes_sql("v.id")} AND {rules.NOT_HIDING_SQL}
    AND COALESCE({rules.MY_VERDICT_SQL}, 0) <> {Verdict.PASS}"""
_IN_SENT_LIKES = f"{rules.MY_VERDICT_SQL} = {Verdict.LIKE} AND {rules.STILL_SHOWN_TO_LIKER_SQL}"
# Any id can be reported as seen, so that opens no card that the feed would refuse.
_JUST_SEEN = (
    f"(SELECT verdict = {Verdict.SEEN} AND at > DAYS_BEFORE(:now, 1) FROM decisions_decision"
    " WHERE viewer_id = v.id AND candidate_id = c.id)"
)
_visible = Statement(
    f"""SELECT 1 {rules.PAIR_SQL} AND ({rules.ELIGIBLE_SQL} AND ({rules.UNSEEN_SQL} OR {_JUST_SEEN})
    OR ({_IN_MY_LIKES} OR {_MATCHED}) AND {REACHABLE_SQL} OR {_IN_SENT_LIKES})"""
)


def is_visible(viewer: int, other: int) -> bool:
    """Whether they are in the viewer's feed, likes, sent likes or matches, or were seen in the last day."""
    return bool(_visible.rows(viewer=viewer, candidate=other, today=today(), now=timestamp(timezone.now())))
