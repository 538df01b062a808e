from contextlib import suppress
from datetime import timedelta

from cmb.errors import ConflictError
from cmb.queue.jobs import job, periodic
from cmb.redis.client import get_bulk_client
from matching.feed import allowance, list_copies, supply, tightest
from matching.feed.models import Recommender
from matching.feed.recommendations import Recommendations


@job("feed.deal", queue="feed")
def deal_ahead(viewer: str) -> None:
    with suppress(ConflictError):  # Their own next request will say so.
        supply.top_up(int(viewer), only_if_low=True)


@job("feed.free_model", queue="feed")
def free_model(model: str) -> None:
    for retired in Recommender.objects.filter(pk=model, retired=True):
        list_copies.drop(retired)
        Recommendations(get_bulk_client(), int(model)).clear()


@periodic("feed.take_census", every=timedelta(days=1), queue="system")
def take_census() -> None:
    tightest.take_census()


@periodic("feed.forget_past_days", every=timedelta(hours=6), queue="system")
def forget_past_days() -> None:
    allowance.forget_past_days()
