"""The likes that await a member's answer, as every count of them sees it."""

from cmb.sql import Statement
from matching.contacts.hiding import not_hiding_sql
from matching.people.access import no_block_sql
from matching.people.plans.terms import sees_likes_sql

# While likes are withheld, a block lowers the count only after this. Else block, count and unblock would find admirers.
BLOCK_DELAY_DAYS = 7

_NO_COUNTED_BLOCK_SQL = f"""(SELECT 1 FROM people_block WHERE blocker_id = :viewer AND blocked_id = d.viewer_id
    AND (created_at < DAYS_BEFORE(:wall_clock, {BLOCK_DELAY_DAYS}) OR {sees_likes_sql(":viewer")})) IS NULL"""
# The likes `d` that are in the `likes/` of `:viewer`.
AWAITING_LIKES_SQL = (
    "FROM decisions_decision d WHERE d.candidate_id = :viewer AND d.awaiting"
    " AND (SELECT status FROM people_profile WHERE id = d.viewer_id AND NOT held) IN ('active', 'paused')"
    f" AND {no_block_sql('d.viewer_id', ':viewer')} AND {_NO_COUNTED_BLOCK_SQL}"
    f" AND {not_hiding_sql('d.viewer_id', ':viewer')}"
)
_count = Statement(f"SELECT COUNT(*) {AWAITING_LIKES_SQL}")


def count_awaiting(member: int) -> int:
    return int(_count.rows(viewer=member)[0][0])
