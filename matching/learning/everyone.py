"""Making everyone's list from a version, a tile of neighbours at a time."""

from typing import Any

from django.db.models import F
from django.utils import timezone

from matching.contacts.models import ContactList
from matching.feed.blend import replace_lists
from matching.feed.models import Recommender
from matching.feed.recommendations import PART
from matching.learning.market import Market
from matching.learning.models import Version
from matching.learning.numeric.compiled import in_threads
from matching.learning.rankers import POOL, load_ranker, rank
from matching.learning.versions import serving

# Counting mutual friends costs Redis ten times what storing a list does. Others' lists get them when next refilled.
MOST_WITH_FRIENDS = 5000


def rank_everyone(version: Version, market: Market | None = None) -> int:
    """Count the lists stored. It stops early if the version is replaced or its model retired."""
    still_serving = serving().filter(pk=version.pk).exists
    if not still_serving():
        return 0
    market = market or Market.read()
    town, ids, closed = market.town, market.ids, market.closed
    ranker = load_ranker(version, ids, market.by_row(market.choices[market.choices.liked]))
    with_contacts = ContactList.objects.order_by(F("profile__last_active").desc(nulls_last=True))
    with_friends = set(with_contacts.values_list("pk", flat=True)[:MOST_WITH_FRIENDS])

    def rank_tile(tile: int) -> list[tuple[int, Any]]:
        return rank(ranker, ids, town.rows_of(tile), town.pools(tile, POOL, closed), PART, with_friends)

    stored = 0
    for lists in in_threads(rank_tile, town.tiles):
        if not still_serving():
            return stored
        replace_lists(version.model_id, lists)
        stored += sum(bool(candidates) for _, candidates in lists)
    Version.objects.filter(pk=version.pk).update(ranked_at=timezone.now())
    Recommender.objects.filter(pk=version.model_id).update(refreshed_at=timezone.now())
    return stored
