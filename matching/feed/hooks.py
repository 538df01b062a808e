from datetime import datetime
from typing import Any, TypedDict

from cmb import indexes, personal_data
from cmb.durability import copies
from cmb.durability.restore_steps import RESTORE_STEPS, RestoreStep
from cmb.events import batch_subscriber, subscriber
from cmb.indexes import Index
from cmb.redis.client import get_bulk_client, get_client
from matching.decisions.events import LookingAgain, PassUndone
from matching.feed import deck, jobs, list_copies, searches, supply, tightest
from matching.feed.api.serializers import AllowanceSerializer
from matching.feed.models import AllowanceDay, Recommender
from matching.feed.recommendations import Recommendations
from matching.feed.searches import LastSearch
from matching.feed.seen import SeenFilter
from matching.people.api.serializers import MORE_ABOUT_ME
from matching.people.events import (
    Changed,
)


def repair_lists() -> None:
    list_copies.restore()
    # An older Redis may have brought back those of retired models.
    jobs.free_model.enqueue_many(map(str, Recommender.objects.filter(retired=True).values_list("pk", flat=True)))


# These three are built again from SQL when their owner next reads the feed.
indexes.register(Index("seen filters", 1, ["seen:{*"]))
indexes.register(Index("decks", deck.VERSION, ["deck:*"]))
indexes.register(Index("last searches", searches.VERSION, ["searched:*"]))
indexes.register(Index("cards served", 1, ["served:{*"]))
indexes.register(Index("census", 1, [tightest.KEY], tightest.take_census))
indexes.register(Index("recommendations", 1, ["rec:{*"], repair_lists, backed_up_as="zset"))
RESTORE_STEPS.add("models' copies", RestoreStep(copies.files, copies.keep_only_restored))

MORE_ABOUT_ME.add("allowance", AllowanceSerializer)


@subscriber("feed.return_card", PassUndone, writes_index=True)
def return_card(undone: PassUndone) -> None:
    supply.put_back_undone(undone.viewer)


@subscriber("feed.look_again", LookingAgain, writes_index=True)
def look_again(asked: LookingAgain) -> None:
    deck.drop_unserved(get_client(), [asked.viewer], restart=True)


@batch_subscriber("feed.drop_unserved", Changed, writes_index=True)
def drop_unserved(changes: list[Changed]) -> None:
    deck.drop_unserved(get_client(), [change.profile for change in changes])


class ExportedDay(TypedDict):
    began: datetime
    ends: datetime


@personal_data.exporter("allowance_day", AllowanceDay, shape=ExportedDay | None)
def export_allowance_day(member: int) -> Any:
    return AllowanceDay.objects.filter(pk=member).values("began", "ends").first()


@personal_data.eraser("feed", AllowanceDay)
def erase_feed(member: int) -> None:
    AllowanceDay.objects.filter(pk=member).delete()
    client = get_bulk_client()
    theirs = deck.Deck(client, member)
    theirs.discard()
    client.unlink(theirs.served_key)
    SeenFilter(client, member).forget()
    LastSearch(client, member).forget()
    for model in Recommender.objects.values_list("pk", flat=True):
        Recommendations(client, model).replace([(member, [])])
