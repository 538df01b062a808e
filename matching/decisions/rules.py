"""The SQL that says who may be in whose feed. The viewer is `v` and the candidate is `c`."""

from matching.people.access import UNBLOCKED_SQL
from matching.people.preferences import SUIT_SQL

# A Verdict, or NULL.
MY_VERDICT_SQL = "(SELECT verdict FROM decisions_decision WHERE viewer_id = v.id AND candidate_id = c.id)"
THEIR_VERDICT_SQL = "(SELECT verdict FROM decisions_decision WHERE viewer_id = c.id AND candidate_id = v.id)"

UNSEEN_SQL = f"COALESCE({MY_VERDICT_SQL}, 0) = 0"
ELIGIBLE_SQL = f"c.status = 'active' AND {SUIT_SQL} AND {UNBLOCKED_SQL}"
