"""Filling decks, for a request that has run out or a worker that is ahead of one."""

from enum import StrEnum
from typing import NamedTuple

from cmb import events
from cmb.errors import ConflictError
from cmb.redis.client import get_client
from cmb.sql import Statement
from matching.decisions.models import Source
from matching.feed.deck import Contents, DealtCard, Deck, Window
from matching.feed.events import ListsRanLow
from matching.feed.selection import CardSelector, undone_by, with_mutual_friends
from matching.people.plans import terms

DEAL = 96  # A deck of these just fits an allocation of 1 KiB.
MOST_UNREPORTED = 20_000

# What a deck of the viewer `v` is good for: their place and preferences, the blend, and whether their plan shows
# admirers. NULL while they are paused or held, or need a phone number.
STAMP_SQL = f"""CASE WHEN v.status = 'active' AND NOT v.held AND NOT v.needs_phone
    THEN CAST(v.fingerprint AS bigint) + v.badge * {2**27} + COALESCE((SELECT version FROM feed_feedsettings), 0)
        + CASE WHEN {terms.sees_likes_sql("v.id")} THEN 0 ELSE {2**30} END END"""
_stamps = Statement(f"SELECT v.id, {STAMP_SQL} FROM people_profile v WHERE v.id IN INTEGERS(:ids)")


class Supply(StrEnum):
    """What a deal found beyond the cards that it dealt."""

    MORE = "more"
    UNKNOWN = "unknown"  # The geo index is being rebuilt.
    SEEN_EVERYONE = "seen_everyone"
    NOBODY_NEARBY = "nobody_nearby"


class Deal(NamedTuple):
    """What a deal found, and the state of the deck that it added to."""

    supply: Supply = Supply.MORE
    generation: int = 0
    drops: int = 0
    viewer_has_history: bool = False

    def was_last_for(self, window: Window) -> bool:
        """A deal passes over those in the deck, so its "nobody else" holds only until a card is dropped."""
        return self.supply != Supply.MORE and (self.generation, self.drops) == (window.generation, window.drops)


def top_up(
    viewer: int, contents: Contents | None = None, *, at_most: int = MOST_UNREPORTED, only_if_low: bool = False
) -> Deal:
    """Add to the viewer's deck, if there is one. Pass its `contents` if they were just read."""
    deck = Deck(get_client(), viewer)
    generation, unserved, held, drops = contents or deck.contents()
    # A request may have dealt since this was asked for.
    if not generation or (only_if_low and unserved >= DEAL):
        return Deal()
    if len(held) >= MOST_UNREPORTED:
        raise ConflictError("Report cards as seen before reading further.", code="too_many_unreported")
    # A client that pages on without reporting makes `held` long; larger deals keep its total cost linear.
    wanted = min(at_most, max(DEAL, len(held) // 4))
    selector = CardSelector(viewer, held, generation)
    cards = selector.deal(wanted)
    deck.append(generation, cards, more=len(cards) == wanted)
    if selector.spent_models:
        events.publish(ListsRanLow(viewer, tuple(selector.spent_models)))
    if len(cards) == wanted:
        return Deal()
    return Deal(_why_short(selector), generation, drops, viewer_has_history=selector.seen.count > 0)


def _why_short(selector: CardSelector) -> Supply:
    if not selector.index_is_consistent:
        return Supply.UNKNOWN
    return Supply.SEEN_EVERYONE if selector.stages[Source.NEARBY]["suit each other"] else Supply.NOBODY_NEARBY


def deal_for_visits(people: list[int]) -> None:
    """Give a deck to those who are expected and have none, so that their first request need not deal."""
    for viewer, stamp in _stamps.rows(ids=people):
        if stamp is not None and not (contents := Deck(get_client(), viewer).start(stamp, replacing=0)).candidates:
            top_up(viewer, contents)


def put_back_undone(viewer: int) -> None:
    for card in with_mutual_friends(viewer, [DealtCard(one, Source.UNDO) for one in undone_by(viewer)[:1]]):
        Deck(get_client(), viewer).put_first(card)
