"""What can be done to decisions by primary key: by commands, jobs and other apps. All of it is safe to repeat."""

from collections.abc import Mapping

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from cmb import events
from cmb.errors import NotFoundError
from cmb.sql import Statement, lock_pair
from matching.contacts.hiding import not_hiding
from matching.decisions.events import PassUndone
from matching.decisions.models import Decision, Source, Verdict
from matching.decisions.recording import Outcome, Swipe, record
from matching.people.access import reachable
from matching.people.plans import terms

_public_ids = Statement("SELECT public_id FROM people_profile WHERE id IN INTEGERS(:ids)")
_set_awaiting = Statement(
    "UPDATE decisions_decision SET awaiting = :awaiting"
    f" WHERE viewer_id = :liker AND candidate_id = :liked AND verdict = {Verdict.LIKE}"
)


def record_seen(viewer: int, sources: Mapping[int, int]) -> None:
    """Takes each candidate's source. What is already decided stays as it is."""
    record(viewer, [Swipe(one, Verdict.SEEN) for (one,) in _public_ids.rows(ids=list(sources))], sources=sources)


def decide(viewer: int, candidate: int, verdict: Verdict, *, source: int = Source.UNKNOWN, note: str = "") -> Outcome:
    """Like or pass, outside any allowance. It raises the outcome's error."""
    for (public_id,) in _public_ids.rows(ids=[candidate]):
        (outcome,) = record(viewer, [Swipe(public_id, verdict, note)], sources={candidate: int(source)})
        if outcome.error:
            raise outcome.error
        return outcome
    raise NotFoundError()


@transaction.atomic
def undo_last_pass(viewer: int, *, public_id: str | None = None) -> int:
    """Take back the last pass, and return whom it was on. A repeat returns the same person and goes no further back."""
    terms.require_undo(viewer)
    history = Decision.objects.filter(viewer=viewer, withdrawn=False).order_by("-at", "-pk")
    found = [row for verdict in (Verdict.PASS, Verdict.UNDONE) for row in history.filter(verdict=verdict)[:1]]
    last = max(found, key=lambda row: (row.at, row.pk), default=None)
    if last is None or (public_id and public_id != last.candidate.public_id):
        raise NotFoundError("There is no such pass to undo.", code="nothing_to_undo")
    lock_pair(viewer, last.candidate_id)
    if Decision.objects.filter(pk=last.pk, verdict=Verdict.PASS, withdrawn=False).update(verdict=Verdict.UNDONE):
        _set_awaiting.rows(liker=last.candidate_id, liked=viewer, awaiting=True)
        events.publish(PassUndone(viewer))
    return last.candidate_id


def likes_awaiting(member: int) -> QuerySet[Decision]:
    passed = Decision.objects.filter(viewer=member, candidate=OuterRef("viewer"), verdict=Verdict.PASS)
    shown = reachable(member, "viewer") & not_hiding(member, "viewer") & ~Exists(passed)
    return Decision.objects.filter(shown, candidate=member, awaiting=True, viewer__held=False)
