"""Serving a page of the feed. With a ready deck that is one Redis call and one statement, which also signs in."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from django.dispatch import Signal
from redis import RedisError

from cmb.api.pagination import bad_cursor
from cmb.errors import GoneError, UnavailableError
from cmb.redis.client import get_client
from cmb.sql import Statement
from matching.contacts.mutual import mutual_friends
from matching.decisions.rules import ELIGIBLE_AMONG_SQL, UNSEEN_SQL
from matching.feed import allowance
from matching.feed.dealing import STAMP_SQL, Supply, top_up
from matching.feed.deck import MOST_MUTUAL_FRIENDS, TOP, Deck, Window
from matching.feed.jobs import deal_ahead
from matching.people.authentication import rejected, sign_in
from matching.people.cards import CARD_SQL, Card, make_card
from matching.people.preferences import today
from matching.people.tokens import SIGNED_IN_SQL, Claim

LOW_WATER = 28
MOST_ROUNDS = 100
# Allows for clocks that differ, and for the moment between a contact list's commit and its arrival in Redis.
CONTACTS_MARGIN_SECONDS = 5

# Sent with `viewer` and `reason` when a feed is empty because nobody is left.
feed_ran_dry = Signal()

_CURSOR = re.compile(r"([0-9a-f]{1,13})_(-?[0-9]{1,8})")
# No row means a bad token.
_confirm = Statement(
    f"""SELECT {STAMP_SQL}, (SELECT daily_cards FROM feed_feedsettings),
        c.id, c.contacts_changed > :dealt OR v.contacts_changed > :dealt, {CARD_SQL}
    FROM {SIGNED_IN_SQL}
    LEFT JOIN people_profile c ON {ELIGIBLE_AMONG_SQL} AND {UNSEEN_SQL}"""
)


class Page(NamedTuple):
    cards: list[Card]
    cursor: str | None = None
    empty_reason: str | None = None


def read_feed(claim: Claim, limit: int, cursor: str = "") -> Page:
    try:
        return _Reading(claim, limit, cursor).page()
    except RedisError:
        sign_in(claim)  # A stranger is told 401, not how Redis is doing.
        raise


class _Reading:
    def __init__(self, claim: Claim, limit: int, cursor: str) -> None:
        self.claim = claim
        self.limit = limit
        self.low_water = max(LOW_WATER, limit)
        self.deck = Deck(get_client(), claim.viewer)
        self.cards: list[Card] = []
        # Generation 0: any deck will do, and a stale one may be replaced.
        self.generation, self.after = _parse(cursor) if cursor else (0, TOP)
        self.has_cursor = bool(cursor)

    def page(self) -> Page:
        supply = Supply.MORE
        for _ in range(MOST_ROUNDS):
            wanted = self.limit - len(self.cards)
            window = self.deck.read(self.after, wanted, low_water=self.low_water)
            rows = self._confirm(window)
            stamp, daily_cards = rows[0][:2]
            if stamp is None:
                return Page([], None, "paused")
            if not self._is_usable(window, stamp):
                supply = self._start_again(window, stamp)
                continue
            self.generation = window.generation
            room = (
                wanted if daily_cards is None else allowance.cards_left(self.claim.viewer, daily_cards) - window.skipped
            )
            added = self._collect(window, rows, room)
            if daily_cards is not None and added >= room:
                return Page(self.cards, None, None if self.cards else "allowance_spent")
            if added == wanted:
                if window.ran_low:
                    with suppress(RedisError):
                        deal_ahead.enqueue(str(self.claim.viewer))
                return Page(self.cards, self._cursor())
            if len(window.cards) < wanted:
                if supply != Supply.MORE:
                    return self._last_page(supply)
                supply = top_up(self.claim.viewer)
        raise UnavailableError(retry_after=1)

    def _confirm(self, window: Window) -> list[tuple[Any, ...]]:
        viewer, digest = self.claim
        dealt = window.started - CONTACTS_MARGIN_SECONDS
        ids = [card[0] for card in window.cards]
        if rows := _confirm.rows(viewer=viewer, digest=digest, ids=ids, dealt=dealt, today=today()):
            return rows
        raise rejected()

    def _is_usable(self, window: Window, stamp: int) -> bool:
        if self.generation:
            # A position beyond the last means that Redis went back to an older copy of the deck.
            return window.generation == self.generation and self.after <= window.last_position
        return window.stamp == stamp

    def _start_again(self, window: Window, stamp: int) -> Supply:
        if self.has_cursor:
            raise GoneError("The deck behind this cursor is gone. Read the feed without one.", code="cursor_expired")
        sign_in(self.claim)  # Notes the visit.
        self.cards, self.generation, self.after = [], 0, TOP
        contents = self.deck.start(stamp, replacing=window.generation) if window.stamp != stamp else None
        # Someone is waiting, and may only glance: deal little, and leave the rest to a worker.
        return top_up(self.claim.viewer, contents, at_most=self.limit + self.low_water)

    def _collect(self, window: Window, rows: Sequence[tuple[Any, ...]], room: int) -> int:
        """Add the window's confirmed cards, up to `room`, and drop the others from the deck."""
        confirmed = {row[2]: row for row in rows}
        chosen = [card for card in window.cards if card[0] in confirmed]
        if len(chosen) < len(window.cards):
            self.deck.take([one for one, _, _ in window.cards if one not in confirmed])
        del chosen[max(room, 0) :]
        stale = [one for one, _, friends in chosen if confirmed[one][3] or friends == MOST_MUTUAL_FRIENDS]
        recounted = dict(zip(stale, mutual_friends(self.claim.viewer, stale), strict=True)) if stale else {}
        for one, _, friends in chosen:
            card = make_card(confirmed[one][4:])
            card["mutual_friends"] = recounted.get(one, friends)
            self.cards.append(card)
        self.after = window.reached
        return len(chosen)

    def _last_page(self, supply: Supply) -> Page:
        if supply == Supply.UNKNOWN:
            if not self.cards:
                raise UnavailableError(
                    "The feed's index is being rebuilt. Try again.", code="rebuilding", retry_after=2
                )
            return Page(self.cards, self._cursor())
        if self.cards:
            return Page(self.cards)
        feed_ran_dry.send(None, viewer=self.claim.viewer, reason=supply.value)
        return Page([], None, supply.value)

    def _cursor(self) -> str:
        return f"{self.generation:x}_{self.after}"


def _parse(cursor: str) -> tuple[int, int]:
    found = _CURSOR.fullmatch(cursor)
    if not found or not int(found[1], 16):
        raise bad_cursor()
    return int(found[1], 16), int(found[2])
