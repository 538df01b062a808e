"""Letting a member look again at people whom they skipped or passed."""

from collections.abc import Collection, Sequence
from datetime import timedelta
from itertools import batched

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from cmb import events
from cmb.sql import lock_pairs
from matching.decisions.events import LookingAgain
from matching.decisions.models import Decision, Verdict
from matching.people.plans import terms

# Each takes a lock, and PostgreSQL has room for only so many.
REOPENED_AT_ONCE = 200
# Sooner than this, a second look would be the undo that a plan withholds.
WITHOUT_UNDO_AFTER = timedelta(days=1)


def look_again(viewer: int, verdicts: Collection[Verdict]) -> None:
    """Takes SEEN, PASS or both. The rows keep their times, so today's cards stay spent."""
    now = timezone.now()
    chosen = Decision.objects.filter(viewer=viewer, verdict__in=verdicts, withdrawn=False, at__lte=now)
    if not terms.may_undo(viewer):
        chosen = chosen.exclude(verdict=Verdict.PASS, at__gt=now - WITHOUT_UNDO_AFTER)
    for people in batched(list(chosen.values_list("candidate", flat=True)), REOPENED_AT_ONCE, strict=False):
        _reopen(viewer, people, chosen)


@transaction.atomic
def _reopen(viewer: int, people: Sequence[int], chosen: QuerySet[Decision]) -> None:
    lock_pairs((viewer, one) for one in people)
    # In the order in which a seen report locks them.
    locked = chosen.filter(candidate__in=people).order_by("candidate").select_for_update()
    rows = dict(locked.values_list("pk", "candidate"))
    Decision.objects.filter(pk__in=rows).update(verdict=Verdict.REOPENED)
    theirs = Decision.objects.filter(viewer__in=rows.values(), candidate=viewer, verdict=Verdict.LIKE, awaiting=False)
    theirs.update(awaiting=True)
    events.publish(LookingAgain(viewer))
