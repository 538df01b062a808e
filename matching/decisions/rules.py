"""The SQL that says who may be in whose feed. The viewer is `v` and the candidate is `c`."""

from matching.people.access import UNBLOCKED_SQL
from matching.people.preferences import SUIT_SQL

PAIR_SQL = "FROM people_profile v, people_profile c WHERE v.id = :viewer AND c.id = :candidate"
# A Verdict, or NULL.
MY_VERDICT_SQL = "(SELECT verdict FROM decisions_decision WHERE viewer_id = v.id AND candidate_id = c.id)"
THEIR_VERDICT_SQL = "(SELECT verdict FROM decisions_decision WHERE viewer_id = c.id AND candidate_id = v.id)"

UNSEEN_SQL = f"COALESCE({MY_VERDICT_SQL}, 0) = 0"
SUITABLE_SQL = f"c.status = 'active' AND {SUIT_SQL}"
ELIGIBLE_SQL = f"{SUITABLE_SQL} AND {UNBLOCKED_SQL}"
# The same for candidates known in advance (`:ids`, for `:viewer`): two look-ups of blocks, not two for each.
ELIGIBLE_AMONG_SQL = f"""c.id IN INTEGERS(:ids) AND {SUITABLE_SQL} AND c.id NOT IN (
    SELECT blocked_id FROM people_block WHERE blocker_id = :viewer AND blocked_id IN INTEGERS(:ids)
    UNION ALL SELECT blocker_id FROM people_block WHERE blocked_id = :viewer AND blocker_id IN INTEGERS(:ids))"""
