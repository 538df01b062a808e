"""The likes that await a member's answer, as every count of them sees it."""

from cmb.sql import Statement
from matching.contacts.hiding import not_hiding_sql
from matching.decisions.models import Verdict
from matching.people.access import no_block_sql
from matching.people.plans.terms import sees_likes_sql

# While likes are withheld, a block or a pass lowers the count only after this. Else either would find admirers out.
DELAY_DAYS = 7


def _takes_effect_sql(moment: str) -> str:
    return f"({moment} < DAYS_BEFORE(:wall_clock, {DELAY_DAYS}) OR {sees_likes_sql(':viewer')})"


_NOT_TURNED_DOWN_SQL = f"""(SELECT 1 FROM people_block WHERE blocker_id = :viewer AND blocked_id = d.viewer_id
    AND {_takes_effect_sql("created_at")}) IS NULL AND (SELECT 1 FROM decisions_decision mine
    WHERE mine.viewer_id = :viewer AND mine.candidate_id = d.viewer_id AND mine.verdict + 0 = {Verdict.PASS}
    AND {_takes_effect_sql("mine.at")}) IS NULL"""
# The likes `d` that are in the `likes/` of `:viewer`.
AWAITING_LIKES_SQL = (
    "FROM decisions_decision d WHERE d.candidate_id = :viewer AND d.awaiting"
    " AND (SELECT status FROM people_profile WHERE id = d.viewer_id AND NOT held) IN ('active', 'paused')"
    f" AND {no_block_sql('d.viewer_id', ':viewer')} AND {_NOT_TURNED_DOWN_SQL}"
    f" AND {not_hiding_sql('d.viewer_id', ':viewer')}"
)
_count = Statement(f"SELECT COUNT(*) {AWAITING_LIKES_SQL}")


def count_awaiting(member: int) -> int:
    return int(_count.rows(viewer=member)[0][0])
