"""Recording what members have seen and decided. All of it is SQL, and all of it is safe to repeat."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from cmb import events
from cmb.errors import ConflictError, NotFoundError
from cmb.sql import Statement, lock_pair, timestamp
from cmb.steps import Step, Steps
from matching.decisions.events import Liked, PassUndone
from matching.decisions.likes import LIKE_WRITES
from matching.decisions.matches import make_match
from matching.decisions.models import Decision, Match, Source, Verdict
from matching.decisions.rules import MY_VERDICT_SQL, PAIR_SQL, SUITABLE_SQL, THEIR_VERDICT_SQL
from matching.people.access import REACHABLE_SQL, reachable
from matching.people.cards import FIRST_GAP_SQL
from matching.people.plans import terms
from matching.people.preferences import today

# Each listed value is a candidate and a source in one number, so that the statement has one list.
_record_seen = Statement(
    "INSERT INTO decisions_decision (viewer_id, candidate_id, source, verdict, at)"
    f" SELECT :viewer, value / 65536, value % 65536 - 32768, {Verdict.SEEN}, :now FROM INTEGERS(:cards) WHERE true"
    " ON CONFLICT (viewer_id, candidate_id) DO UPDATE SET verdict = excluded.verdict, at = excluded.at"
    f" WHERE decisions_decision.verdict = {Verdict.UNDONE}"
)
_SEES_LIKES_SQL = terms.sees_likes_sql("v.id")
_verdicts = Statement(f"SELECT {MY_VERDICT_SQL}, {THEIR_VERDICT_SQL}, {_SEES_LIKES_SQL} {PAIR_SQL} AND {REACHABLE_SQL}")
# Writes nothing unless the decision is new and allowed. A like is answered only when `:answering`, and then
# whatever the preferences, unless the viewer's plan withholds it: being let through would give it away.
# It returns who must now answer a like, or 0.
_RECORD_DECISION = Step(
    "admired",
    f"""INSERT INTO decisions_decision (viewer_id, candidate_id, source, verdict, awaiting, note, at, gap)
    SELECT v.id, c.id, :source, :verdict, :liked AND COALESCE({THEIR_VERDICT_SQL}, 0) < {Verdict.PASS}, :note, :now,
        CASE WHEN :liked THEN {FIRST_GAP_SQL} END
    {PAIR_SQL} AND {REACHABLE_SQL}
    AND CASE WHEN {THEIR_VERDICT_SQL} = {Verdict.LIKE} AND (NOT :answering OR {_SEES_LIKES_SQL}) THEN :answering
        ELSE {SUITABLE_SQL} END
    ON CONFLICT (viewer_id, candidate_id) DO UPDATE
    SET verdict = excluded.verdict, awaiting = excluded.awaiting, note = excluded.note, at = excluded.at,
        gap = excluded.gap
    WHERE decisions_decision.verdict < {Verdict.PASS}
    RETURNING CASE WHEN awaiting THEN candidate_id ELSE 0 END AS id""",
    "SELECT CASE WHEN awaiting THEN candidate_id ELSE 0 END AS id FROM decisions_decision"
    " WHERE viewer_id = :viewer AND candidate_id = :candidate",
)
_set_awaiting = Statement(
    "UPDATE decisions_decision SET awaiting = :awaiting"
    f" WHERE viewer_id = :liker AND candidate_id = :liked AND verdict = {Verdict.LIKE}"
)


@dataclass(frozen=True)
class Outcome:
    match: Match | None
    is_new: bool
    awaiting: bool


def record_seen(viewer: int, sources: Mapping[int, int]) -> None:
    """Takes each candidate's source. What is already decided stays as it is."""
    # Sorted, so that overlapping reports lock their rows in the same order.
    cards = sorted(candidate * 65536 + source + 32768 for candidate, source in sources.items() if candidate != viewer)
    if cards:
        _record_seen.rows(viewer=viewer, cards=cards, now=timestamp(timezone.now()))


def decide(
    viewer: int,
    candidate: int,
    verdict: Verdict,
    *,
    source: int = Source.UNKNOWN,
    note: str = "",
    spend_like: Callable[[], None] | None = None,
) -> Outcome:
    """Like or pass. `spend_like` may refuse a new like, once written; an answer to a known like is free."""
    liked = verdict == Verdict.LIKE
    pair = {"viewer": viewer, "candidate": candidate}
    decision = {"source": int(source), "verdict": int(verdict), "liked": liked, "note": note if liked else ""}
    decision |= {**pair, "now": timestamp(timezone.now()), "today": today()}
    # Most decisions are this one statement and nothing more.
    is_simple = not (liked and (spend_like or events.needs_transaction(Liked)))
    if is_simple and (awaiting := _record(decision, answering=False)) is not None:
        if liked:
            events.publish(Liked(viewer, candidate))
        return Outcome(None, is_new=True, awaiting=awaiting)
    with transaction.atomic():
        lock_pair(viewer, candidate)
        awaiting = _record(decision, answering=True)
        written = awaiting is not None
        verdicts = _verdicts.rows(**pair)
        if not verdicts or verdicts[0][0] not in (Verdict.PASS, Verdict.LIKE):
            raise NotFoundError()
        mine, theirs, sees_likes = verdicts[0]
        if mine != verdict:
            raise ConflictError(
                "You have already decided otherwise. Only the last pass can be undone.", code="already_decided"
            )
        likes_me = theirs == Verdict.LIKE
        if written and likes_me:
            _set_awaiting.rows(liker=candidate, liked=viewer, awaiting=False)
        # Were a withheld like free to answer, trying everyone with no likes left would find it.
        if written and liked and spend_like and not (likes_me and sees_likes):
            spend_like()
        if written and liked:
            events.publish(Liked(viewer, candidate))
        match = make_match(viewer, candidate) if liked and likes_me else None
        return Outcome(match, is_new=written, awaiting=bool(awaiting))


def _record(decision: dict[str, Any], *, answering: bool) -> bool | None:
    """Whether it awaits an answer, or None if nothing was written. When `answering`, the caller has the pair's lock."""
    beside = tuple(LIKE_WRITES.values()) if decision["liked"] else ()
    steps = _steps(tuple(step for writes in beside for step in writes.steps))
    parameters = decision | {"answering": answering}
    for writes in beside:
        parameters |= writes.parameters()
    pair = decision["viewer"], decision["candidate"]
    written = steps.run(**parameters) if answering else steps.run_locking(*pair, **parameters)
    if admired := written[_RECORD_DECISION.name]:
        for writes in beside:
            writes.afterwards(admired, written)
    return None if admired is None else bool(admired)


@cache
def _steps(beside: tuple[Step, ...]) -> Steps:
    return Steps(_RECORD_DECISION, *beside)


@transaction.atomic
def undo_last_pass(viewer: int, *, public_id: str | None = None) -> int:
    """Take back the last pass, and return whom it was on. A repeat returns the same person and goes no further back."""
    terms.require_undo(viewer)
    history = Decision.objects.filter(viewer=viewer).order_by("-at", "-pk")
    found = [row for verdict in (Verdict.PASS, Verdict.UNDONE) for row in history.filter(verdict=verdict)[:1]]
    last = max(found, key=lambda row: (row.at, row.pk), default=None)
    if last is None or (public_id and public_id != last.candidate.public_id):
        raise NotFoundError("There is no such pass to undo.", code="nothing_to_undo")
    lock_pair(viewer, last.candidate_id)
    if Decision.objects.filter(pk=last.pk, verdict=Verdict.PASS).update(verdict=Verdict.UNDONE):
        _set_awaiting.rows(liker=last.candidate_id, liked=viewer, awaiting=True)
        events.publish(PassUndone(viewer))
    return last.candidate_id


def likes_awaiting(member: int) -> QuerySet[Decision]:
    return Decision.objects.filter(reachable(member, "viewer"), candidate=member, awaiting=True)
