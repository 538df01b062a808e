from datetime import date, timedelta
from typing import Any

import numpy as np
from django.db.models import Max, Min
from django.utils import timezone

from matching.decisions.models import Decision
from matching.feed.blend import feed_settings
from matching.people.indexing import last_profile_id
from matching.people.models import Profile, Status
from matching.staff.figures import days, places, samples
from matching.staff.figures.cards import read_cards
from matching.staff.figures.comparisons import ByBlend, BySource
from matching.staff.models import Snapshot, Split

# Counted afresh every time, since a like may become a match days later.
RECENT_DAYS = 7
LONGEST_HISTORY_DAYS = 90


def roll_up() -> None:
    """Bring every figure up to date. It reads the last week, and further back only for a split or an import."""
    now, last_id, settings = timezone.now(), last_profile_id(), feed_settings()
    today = now.date()
    recent, oldest = (today - timedelta(count - 1) for count in (RECENT_DAYS, LONGEST_HISTORY_DAYS))
    split = settings.trial_started_at if settings.trial_percent else None
    last_decision = Decision.objects.aggregate(last=Max("pk"))["last"] or 0
    first = max(oldest, min(recent, (split or now).date(), _earliest_unread_day(today)))

    daily = days.DailyCards(first, today, last_id)
    by_source, by_blend = BySource(recent, last_id), ByBlend(settings.trial_percent, settings.trial_seed)
    for cards in read_cards(days.start_of(first), days.start_of(today + timedelta(1)), split or now, last_id):
        for tally in (daily, by_source, by_blend):
            tally.add(cards)
    daily.save()
    days.count_matches(oldest, today)
    days.count_empty_feeds(keep_from=recent)

    active = Profile.objects.filter(status=Status.ACTIVE, pk__lte=last_id).values_list("pk", flat=True)
    listed = np.fromiter(active.iterator(), np.int64)
    _keep("sources", by_source.summary(listed))
    _keep("split", {"started_at": str(split), **by_blend.summary()})
    _keep("places", places.count_places())
    _keep("progress", {"last_decision": last_decision})
    # Last, so that an outage of Redis costs only these.
    _keep("lists", samples.share_with_a_list(samples.sample(listed)))
    _keep("seen", samples.seen_filters(samples.sample(np.flatnonzero(by_source.was_active))))


def count_ended_split(split: Split) -> None:
    """One in which no card was shown leaves no record."""
    by_blend = ByBlend(split.percent, split.seed)
    for cards in read_cards(split.started_at, split.ended_at, split.started_at, last_profile_id()):
        by_blend.add(cards)
    if by_blend.a.people or by_blend.b.people:
        split.results = by_blend.summary()
        split.save(update_fields=["results"])
    else:
        split.delete()


def snapshot(name: str) -> Snapshot:
    """An empty one, with no `made_at`, until the first roll-up."""
    return Snapshot.objects.filter(name=name).first() or Snapshot(name=name)


def _earliest_unread_day(today: date) -> date:
    """A file may bring decisions from long ago, but their ids are new."""
    progress = snapshot("progress")
    if not progress.data:
        return date.min
    earliest = Decision.objects.filter(pk__gt=progress.data["last_decision"]).aggregate(at=Min("at"))["at"]
    return min(earliest.date() if earliest else today, progress.made_at.date())


def _keep(name: str, data: dict[str, Any]) -> None:
    Snapshot(name=name, data=data).save()
