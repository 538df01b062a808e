"""The likes that await a member's answer, as every count of them sees it."""

from cmb.sql import Statement
from matching.contacts.hiding import not_hiding_sql
from matching.decisions.models import Verdict
from matching.people.access import no_block_sql
from matching.people.plans.terms import sees_likes_sql

# A withheld like counts for this long, even after a pass or a block. Otherwise either would find an admirer out.
WITHHELD_DAYS = 30

# The sum keeps the planner to the pair's index.
_NOT_TURNED_DOWN_SQL = f"""{no_block_sql(":viewer", "d.viewer_id")} AND (SELECT 1 FROM decisions_decision mine
    WHERE mine.viewer_id = :viewer AND mine.candidate_id = d.viewer_id AND mine.verdict + 0 = {Verdict.PASS}) IS NULL"""
# The likes `d` that are in the `likes/` of `:viewer`.
AWAITING_LIKES_SQL = f"""FROM decisions_decision d WHERE d.candidate_id = :viewer AND d.awaiting
    AND (SELECT status FROM people_profile WHERE id = d.viewer_id AND NOT held) IN ('active', 'paused')
    AND {no_block_sql("d.viewer_id", ":viewer")} AND {not_hiding_sql("d.viewer_id", ":viewer")}
    AND CASE WHEN {sees_likes_sql(":viewer")} THEN {_NOT_TURNED_DOWN_SQL}
        ELSE d.at > DAYS_BEFORE(:wall_clock, {WITHHELD_DAYS}) END"""
_count = Statement(f"SELECT COUNT(*) {AWAITING_LIKES_SQL}")


def count_awaiting(member: int) -> int:
    return int(_count.rows(viewer=member)[0][0])
