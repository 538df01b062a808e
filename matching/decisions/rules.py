"""The SQL that says who may be in whose feed. The viewer is `v` and the candidate is `c`."""

from matching.people.access import UNBLOCKED_SQL, blocked_among_sql
from matching.people.cards import KNOWN_GAP_SQL
from matching.people.preferences import CONDITIONS_SQL, GAP_SQL

PAIR_SQL = "FROM people_profile v, people_profile c WHERE v.id = :viewer AND c.id = :candidate"
# A Verdict, or NULL.
MY_VERDICT_SQL = "(SELECT verdict FROM decisions_decision WHERE viewer_id = v.id AND candidate_id = c.id)"
THEIR_VERDICT_SQL = "(SELECT verdict FROM decisions_decision WHERE viewer_id = c.id AND candidate_id = v.id)"
# True, false or NULL.
LIKES_ME_SQL = "(SELECT awaiting FROM decisions_decision WHERE viewer_id = c.id AND candidate_id = v.id)"

# An admirer is judged by the distance on their card. Else the radius at which they enter the feed would locate them.
KNOWN_CONDITIONS_SQL = {name: sql.replace(GAP_SQL, KNOWN_GAP_SQL) for name, sql in CONDITIONS_SQL.items()}
# Its two conditions on distance as one, which looks for the like once.
_IN_REACH_SQL = f"{KNOWN_GAP_SQL} <= CASE WHEN v.reach < c.reach THEN v.reach ELSE c.reach END"
_SUIT_SQL = " AND ".join([*(sql for sql in CONDITIONS_SQL.values() if GAP_SQL not in sql), _IN_REACH_SQL])

UNSEEN_SQL = f"COALESCE({MY_VERDICT_SQL}, 0) = 0"
SUITABLE_SQL = f"c.status = 'active' AND NOT c.held AND {_SUIT_SQL}"
ELIGIBLE_SQL = f"{SUITABLE_SQL} AND {UNBLOCKED_SQL}"
# The same for candidates known in advance (`:ids`, for `:viewer`).
_BLOCKED_SQL = blocked_among_sql(":viewer", "INTEGERS(:ids)")
ELIGIBLE_AMONG_SQL = f"c.id IN INTEGERS(:ids) AND {SUITABLE_SQL} AND c.id NOT IN ({_BLOCKED_SQL})"


def match_between_sql(one: str, other: str) -> str:
    """One probe of the pair's index. With EXISTS and an OR, PostgreSQL reads all of a member's matches."""
    return (
        f"FROM decisions_match WHERE low_id = CASE WHEN {one} < {other} THEN {one} ELSE {other} END"
        f" AND high_id = CASE WHEN {one} < {other} THEN {other} ELSE {one} END"
    )
