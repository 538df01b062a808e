from datetime import date
from typing import Any, TypedDict

from django.utils import timezone

from cmb import personal_data
from cmb.dashboard import menu
from cmb.events import Delivery, subscriber
from matching.feed.events import FeedRanDry, SplitEnded
from matching.people.events import CardChanged, Erased, Joined, MemberEvent, ProfilesLoaded
from matching.staff import (  # noqa: F401  Importing them registers what they hold.
    held_items,
    jobs,
    names,
    panels,
    review_kinds,
)
from matching.staff.models import EmptyFeed, NameWord, Note, Split

menu.add("models", "Models", icon="compare_arrows", order=10)
menu.add("places", "Places", icon="map", order=20)
menu.add("explain", "Explain a feed", icon="troubleshoot", order=30)

menu.add("review", "Review queue", icon="inbox", section="Moderation", order=90)
menu.add("safety.Report", "Reports", icon="flag", section="Moderation", order=100)
menu.add("people.Profile", "Members", icon="person_search", section="Moderation", order=110)
menu.add("safety.Sanction", "Sanctions", icon="gavel", section="Moderation", order=120)
menu.add("accounts.AgeHold", "Age holds", icon="no_accounts", section="Moderation", order=130)
menu.add("verification.PhoneNumber", "Phone numbers", icon="smartphone", section="Moderation", order=140)
menu.add("verification.VerificationSettings", "Verification", icon="verified", section="Moderation", order=150)

menu.add("people.Plan", "Plans", icon="workspace_premium", section="Plans", order=250)
menu.add("people.Membership", "Members on plans", icon="card_membership", section="Plans", order=260)

menu.add("feed.Recommender", "Blend", icon="tune", section="Feed", order=300)
menu.add("feed.FeedSettings", "Feed settings", icon="settings", section="Feed", order=310)
menu.add("people.Attribute", "Attributes", icon="list_alt", section="Feed", order=313)
menu.add("learning.TrainingRun", "Training runs", icon="model_training", section="Feed", order=320)
menu.add("learning.Version", "Vector versions", icon="layers", section="Feed", order=330)
menu.add("decisions.Decision", "Decisions", icon="swipe", section="Feed", order=340)
menu.add("decisions.Match", "Matches", icon="favorite", section="Feed", order=350)
menu.add("people.Block", "Blocks", icon="block", section="Feed", order=360)

personal_data.not_exported(Note, because="A moderator's note may tell who complained.")
personal_data.not_exported(NameWord, because="It repeats the name.")


@subscriber("staff.index_name", Joined, CardChanged, Erased, delivery=Delivery.IN_TRANSACTION)
def index_name(event: MemberEvent) -> None:
    names.index(event.profile, event.profile)


@subscriber("staff.index_loaded_names", ProfilesLoaded, delivery=Delivery.IN_TRANSACTION)
def index_loaded_names(loaded: ProfilesLoaded) -> None:
    jobs.index_names.enqueue_durably(f"{loaded.first} {loaded.last}")


@subscriber("staff.count_empty_feed", FeedRanDry, delivery=Delivery.BEST_EFFORT)
def count_empty_feed(dry: FeedRanDry) -> None:
    """Through the queue, so that reading a feed never waits for a write to SQL."""
    jobs.record_empty_feeds.enqueue(f"{dry.viewer} {timezone.now().date()} {dry.reason}")


@subscriber("staff.keep_split", SplitEnded, delivery=Delivery.IN_TRANSACTION)
def keep_split(ended: SplitEnded) -> None:
    facts = {"percent": ended.percent, "seed": ended.seed, "weights": ended.weights, "ending": ended.ending}
    split = Split.objects.get_or_create(started_at=ended.started_at, defaults=facts)[0]
    jobs.count_split.enqueue_durably(str(split.pk))


class ExportedEmptyFeed(TypedDict):
    date: date
    reason: str


@personal_data.exporter("empty_feeds", EmptyFeed, shape=list[ExportedEmptyFeed])
def export_empty_feeds(profile_id: int) -> Any:
    return list(EmptyFeed.objects.filter(profile=profile_id).order_by("date").values("date", "reason"))


@personal_data.eraser("staff records", EmptyFeed, NameWord, Note)
def erase_staff_records(profile_id: int) -> None:
    NameWord.objects.filter(profile=profile_id).delete()
    EmptyFeed.objects.filter(profile=profile_id).delete()
    Note.objects.filter(profile=profile_id).delete()
