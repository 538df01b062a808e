"""The SQL that says who may be in whose feed. The viewer is `v` and the candidate is `c`."""

from matching.contacts.hiding import hiders_sql, not_hiding_sql
from matching.decisions.models import Verdict
from matching.people.access import UNBLOCKED_SQL, blocked_among_sql
from matching.people.cards import KNOWN_GAP_SQL
from matching.people.preferences import CONDITIONS, CONDITIONS_SQL, GAP_SQL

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

UNSEEN_SQL = f"COALESCE({MY_VERDICT_SQL}, 0) <= {Verdict.UNDONE}"
# The candidate's own choice of who sees them.
NOT_INCOGNITO_SQL = f"(NOT c.incognito OR COALESCE({THEIR_VERDICT_SQL}, 0) = {Verdict.LIKE})"
NOT_HIDING_SQL = not_hiding_sql("c.id", "v.id")
_ON_SHOW_SQL = f"c.status = 'active' AND NOT c.held AND NOT c.needs_phone AND {NOT_INCOGNITO_SQL}"
SUITABLE_SQL = f"{_ON_SHOW_SQL} AND {_SUIT_SQL} AND {NOT_HIDING_SQL}"
ELIGIBLE_SQL = f"{SUITABLE_SQL} AND {UNBLOCKED_SQL}"
# The same for candidates known in advance (`:ids`, for `:viewer`).
_PARTED_SQL = f"{blocked_among_sql(':viewer', 'INTEGERS(:ids)')} UNION ALL {hiders_sql(':viewer')}"
ELIGIBLE_AMONG_SQL = f"c.id IN INTEGERS(:ids) AND {_ON_SHOW_SQL} AND {_SUIT_SQL} AND c.id NOT IN ({_PARTED_SQL})"


def match_between_sql(one: str, other: str) -> str:
    """One probe of the pair's index. With EXISTS and an OR, PostgreSQL reads all of a member's matches."""
    return (
        f"FROM decisions_match WHERE low_id = CASE WHEN {one} < {other} THEN {one} ELSE {other} END"
        f" AND high_id = CASE WHEN {one} < {other} THEN {other} ELSE {one} END"
    )


# For someone whom the viewer has liked. Distance plays no part, or their leaving the list would locate them.
STILL_SHOWN_TO_LIKER_SQL = (
    f"{_ON_SHOW_SQL} AND {' AND '.join(condition.sql('c', 'v') for condition in CONDITIONS)}"
    f" AND {UNBLOCKED_SQL} AND {NOT_HIDING_SQL} AND (SELECT 1 {match_between_sql('v.id', 'c.id')}) IS NULL"
)
