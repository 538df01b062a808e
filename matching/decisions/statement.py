"""The one statement that signs a member in, judges their swipes and writes them.

Locks come in one order, so that batches cannot deadlock: every pair's, then decisions, then what `LikeWrites` add.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import msgspec

from cmb.sql import pair_lock
from cmb.steps import Step, Steps
from matching.contacts.hiding import not_hiding_sql
from matching.decisions.likes import UNKNOWN_ROOM, LikeLimit
from matching.decisions.models import Source, Verdict
from matching.decisions.rules import MY_VERDICT_SQL, NOT_HIDING_SQL, SUITABLE_SQL, THEIR_VERDICT_SQL
from matching.people.access import REACHABLE_SQL
from matching.people.authentication import caller_sql
from matching.people.cards import FIRST_GAP_SQL
from matching.people.plans import terms

SEEN, PASS, LIKE = Verdict.SEEN.value, Verdict.PASS.value, Verdict.LIKE.value


class Wish(msgspec.Struct):
    """All that a batch asks about one person. The first of like, pass and seen that is allowed is written."""

    profile: str
    place: int
    at: str
    likes: bool = False
    passes: bool = False
    sees: bool = False
    note: str = ""
    about: str = ""
    fresh_id: str = ""


class Judgement(NamedTuple):
    place: int
    id: int
    mine: int  # Before this statement.
    is_reachable: bool
    refused_by: int | None  # The position of a limit.
    verdict: int  # What is written, or 0.
    is_awaiting: bool
    is_mutual: bool


_WISHES = (
    "RECORDS(:wishes, profile text, place integer, at timestamptz, likes boolean, passes boolean, sees boolean,"
    " note text, about text, fresh_id text)"
)


@cache
def steps_for(furthest: int, limits: tuple[LikeLimit, ...], beside: tuple[Step, ...], *, by_token: bool) -> Steps:
    """`furthest` is the batch's highest verdict. Without what it cannot need, the statement starts quicker."""
    caller = caller_sql(by_token=by_token)
    sees_likes = terms.sees_likes_sql("v.id") if furthest > SEEN else "true"
    rooms = [f"room_{at}" for at in range(len(limits))]
    facts = ", ".join(["v.id", caller.is_noted, sees_likes, *(limit.room_sql for limit in limits)])
    member = Step("member", f"SELECT {facts} FROM {caller.source}", " ".join(["id is_noted sees_likes", *rooms]))
    # A match takes more statements, so it waits for a transaction.
    reasons = ["is_mutual AND NOT :in_transaction", *(f"{room} = {UNKNOWN_ROOM} AND likes" for room in rooms)]
    postponed = Step("postponed", f"SELECT judged.id FROM judged, member WHERE {' OR '.join(reasons)}")
    steps = [member, _asked(furthest), _weighed(limits), _judged(furthest), _OUTCOMES, postponed, _WRITTEN]
    if furthest > SEEN:
        steps.append(_ANSWERED)
    if beside:
        steps += [_ADMIRED, _MATCHING, *beside]
    # Their own id is listed too: that lock makes a member's batches take turns.
    pairs = f"""FROM (SELECT c.id AS other FROM {caller.source}, RECORDS(:wishes, profile text) w, people_profile c
        WHERE c.public_id = w.profile UNION ALL SELECT :viewer ORDER BY other) pairs"""
    lock = pair_lock("CAST(:viewer AS integer)", "CAST(other AS integer)", pairs)
    return Steps(*steps, lock=lock if furthest > SEEN else None)


def _asked(furthest: int) -> Step:
    is_shown = f"member.sees_likes AND NOT c.held AND {NOT_HIDING_SQL}"
    facts = [THEIR_VERDICT_SQL, REACHABLE_SQL, SUITABLE_SQL, is_shown] if furthest > SEEN else ["0", *["false"] * 3]
    return Step(
        "asked",
        f"""SELECT w.place, c.id, w.at, w.likes, w.passes, w.sees, w.note, w.about, w.fresh_id,
            COALESCE({MY_VERDICT_SQL}, 0), COALESCE({facts[0]}, 0), {facts[1]}, {facts[2]}, {facts[3]},
            {FIRST_GAP_SQL if furthest == LIKE else "CAST(NULL AS double precision)"}
        FROM member CROSS JOIN {_WISHES} w CROSS JOIN people_profile v CROSS JOIN people_profile c
        WHERE v.id = member.id AND c.public_id = w.profile AND c.id <> v.id""",
        "place id at likes passes sees note about fresh_id mine theirs is_reachable suits is_shown gap",
        is_returned=False,
    )


# A like is answered whatever the preferences, and for free, unless the viewer may not know of it: being let through
# would give it away.
_ANSWERS = f"(theirs = {LIKE} AND is_shown)"
_IS_OPEN = f"(mine < {PASS} AND is_reachable AND (suits OR {_ANSWERS}))"


def _weighed(limits: Sequence[LikeLimit]) -> Step:
    """Each limit has room for the first so many of the likes that it counts."""
    tests = []
    for at, limit in enumerate(limits):
        counts = f"likes AND {_IS_OPEN}" + (f" AND NOT {_ANSWERS}" if limit.spares_answers else "")
        so_far = f"COUNT(*) FILTER (WHERE {counts}) OVER (ORDER BY place)"
        tests.append(f"WHEN {counts} AND {so_far} > room_{at} THEN {at}")
    refused_by = f"CASE {' '.join(tests)} END" if tests else "CAST(NULL AS integer)"
    return Step(
        "weighed",
        f"SELECT asked.*, {_IS_OPEN}, {_ANSWERS}, {refused_by} FROM asked, member",
        f"{_asked(SEEN).columns} is_open answers refused_by",
        is_returned=False,
    )


_LIKES = "likes AND is_open AND refused_by IS NULL"
# A like that is withheld awaits even someone who has passed: see `awaiting`.
_AWAITS = f"CASE WHEN theirs = {PASS} THEN NOT {terms.sees_likes_sql('weighed.id')} ELSE theirs < {PASS} END"


def _judged(furthest: int) -> Step:
    return Step(
        "judged",
        f"""SELECT place, id, at, likes, note, about, fresh_id, gap, mine, theirs, is_reachable, answers, refused_by,
            CASE WHEN {_LIKES} THEN {LIKE} WHEN passes AND is_open THEN {PASS}
                WHEN sees AND mine < {SEEN} THEN {SEEN} ELSE 0 END,
            {_LIKES} AND {_AWAITS if furthest == LIKE else "false"},
            theirs = {LIKE} AND likes AND is_reachable AND (mine = {LIKE} OR {_LIKES})
        FROM weighed""",
        "place id at likes note about fresh_id gap mine theirs is_reachable answers refused_by verdict is_awaiting"
        " is_mutual",
        is_returned=False,
    )


_OUTCOMES = Step("outcomes", f"SELECT {', '.join(Judgement._fields)} FROM judged", " ".join(Judgement._fields))
_GOES_AHEAD = "NOT EXISTS (SELECT 1 FROM postponed)"
# In the order of ids, since seen reports take no other lock. A row keeps the source that it was first given.
_WRITTEN = Step(
    "written",
    f"""INSERT INTO decisions_decision
        (viewer_id, candidate_id, source, verdict, awaiting, note, about, at, gap, free)
    SELECT :viewer, id, COALESCE(LOOK_UP(:sources, judged.id), {Source.UNKNOWN}), verdict, is_awaiting,
        CASE WHEN verdict = {LIKE} THEN note ELSE '' END, CASE WHEN verdict = {LIKE} THEN about ELSE '' END,
        at, CASE WHEN verdict = {LIKE} THEN gap END, verdict = {LIKE} AND answers
    FROM judged WHERE verdict > 0 AND {_GOES_AHEAD} ORDER BY id
    ON CONFLICT (viewer_id, candidate_id) DO UPDATE
    SET verdict = excluded.verdict, awaiting = excluded.awaiting, note = excluded.note, at = excluded.at,
        about = excluded.about, gap = excluded.gap, free = excluded.free
    WHERE decisions_decision.verdict < {PASS} AND decisions_decision.verdict < excluded.verdict
    RETURNING candidate_id""",
)
_ANSWERED = Step(
    "answered",
    f"""UPDATE decisions_decision SET awaiting = false WHERE id IN (SELECT (SELECT d.id FROM decisions_decision d
        WHERE d.viewer_id = judged.id AND d.candidate_id = :viewer)
    FROM judged, member WHERE theirs = {LIKE} AND (verdict = {LIKE} OR verdict = {PASS} AND sees_likes)
        AND {_GOES_AHEAD}) RETURNING id""",
)
# Someone whom the liker hides from is not told.
_ADMIRED = Step(
    "admired",
    f"SELECT id, fresh_id FROM judged WHERE is_awaiting AND {_GOES_AHEAD} AND {not_hiding_sql(':viewer', 'judged.id')}",
    "id fresh_id",
)
_MATCHING = Step(
    "matching",
    f"SELECT id FROM judged WHERE is_mutual AND {_GOES_AHEAD}"
    f" UNION SELECT member.id FROM member, judged WHERE is_mutual AND {_GOES_AHEAD}",
    is_returned=False,
)
