from contextlib import suppress
from datetime import timedelta

from cmb import mending, outbox
from cmb.errors import ConflictError
from cmb.queue.jobs import job, periodic
from cmb.redis.client import get_bulk_client, get_client
from cmb.redis.keys import delete_matching
from matching.decisions.services import PASS_UNDONE
from matching.feed import allowance, dealing
from matching.feed.deck import drop_unserved
from matching.feed.models import Recommender
from matching.feed.recommendations import Recommendations
from matching.people.services import PROFILE_CHANGED


@job("feed.deal", queue="feed")
def deal_ahead(viewer: str) -> None:
    with suppress(ConflictError):  # Their own next request will say so.
        dealing.top_up(int(viewer), only_if_low=True)


@job("feed.free_model", queue="feed")
def free_model(model: str) -> None:
    if Recommender.objects.filter(pk=model, retired=True).exists():
        Recommendations(get_bulk_client(), int(model)).clear()


@periodic("feed.forget_past_days", every=timedelta(hours=6), queue="system")
def forget_past_days() -> None:
    allowance.forget_past_days()


@outbox.effect(PASS_UNDONE)
def return_cards(subjects: list[str]) -> None:
    for viewer in subjects:
        dealing.put_back_undone(int(viewer))


@outbox.effect(PROFILE_CHANGED)
def follow_changes(subjects: list[str]) -> None:
    drop_unserved(get_client(), list(map(int, subjects)))


@mending.step("seen filters and decks")
def drop_derived() -> None:
    """Each is built again from SQL when its owner next reads the feed."""
    for pattern in ("seen:{*", "deck:*"):
        delete_matching(get_bulk_client(), pattern)
    for model in Recommender.objects.filter(retired=True):
        free_model.enqueue(str(model.pk))
