from datetime import timedelta

from cmb.queue.jobs import batch_job, job, periodic
from matching.people.models import Profile, Status
from matching.staff import names
from matching.staff.figures.rollup import count_ended_split, roll_up
from matching.staff.models import EmptyFeed, Split


# Every time zone's noon, when the service is busiest, falls on the hour or at 15 or 30 minutes past it.
@periodic("figures.hourly", every=timedelta(hours=1), offset=timedelta(minutes=45), queue="figures")
def ask_for_figures() -> None:
    refresh_figures.enqueue("")


# Staff can ask too. Being one item, two roll-ups never run at once.
@job("figures.refresh", queue="figures")
def refresh_figures(_: str) -> None:
    roll_up()


@job("figures.count_split", queue="figures")
def count_split(split_id: str) -> None:
    for split in Split.objects.filter(pk=split_id, results__isnull=True):
        count_ended_split(split)


@batch_job("figures.empty_feeds", queue="figures")
def record_empty_feeds(items: list[str]) -> None:
    feeds = [EmptyFeed(profile_id=int(who), date=day, reason=reason) for who, day, reason in map(str.split, items)]
    members = Profile.objects.filter(pk__in=[feed.profile_id for feed in feeds]).exclude(status=Status.DELETED)
    remaining = set(members.values_list("pk", flat=True))
    EmptyFeed.objects.bulk_create([feed for feed in feeds if feed.profile_id in remaining], ignore_conflicts=True)


@job("staff.index_names", queue="figures")
def index_names(ids: str) -> None:
    names.index(*map(int, ids.split()))
