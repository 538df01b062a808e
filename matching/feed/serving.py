"""Serving a page of the feed. With a ready deck that is one Redis call and one statement, which also signs in."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

from django.conf import settings
from redis import RedisError

from cmb import events
from cmb.api.pagination import bad_cursor
from cmb.errors import GoneError, UnavailableError
from cmb.redis.client import get_client
from cmb.sql import Statement, timestamp
from matching.contacts.mutual import mutual_friends
from matching.decisions.models import Decision, Verdict
from matching.decisions.rules import ELIGIBLE_AMONG_SQL, UNSEEN_SQL
from matching.feed import allowance, shown
from matching.feed.blend import models_in_use
from matching.feed.deck import MOST_MUTUAL_FRIENDS, TOP, Deck, Window
from matching.feed.dormancy import AWAKE_SQL
from matching.feed.events import FeedRanDry
from matching.feed.jobs import deal_ahead
from matching.feed.supply import STAMP_SQL, Deal, Supply, top_up
from matching.feed.tightest import tightest_preference
from matching.people.authentication import ACTIVITY_RESOLUTION, rejected, sign_in
from matching.people.cards import CARD_SQL, Card, make_card
from matching.people.models import Profile
from matching.people.preferences import today
from matching.people.tokens import SIGNED_IN_SQL, Claim

LOW_WATER = 20
MOST_ROUNDS = 100
LONGEST_WINDOW = 2000
# Allows for clocks that differ, and for the moment between a contact list's commit and its arrival in Redis.
CONTACTS_MARGIN_SECONDS = 5


_CURSOR = re.compile(r"([0-9a-f]{1,13})_(-?[0-9]{1,8})")
_VIEWER_SQL = (
    f"{STAMP_SQL}, {allowance.limit_sql('daily_cards', 'v.id')}, {allowance.IS_NEW_SQL}, t.last_used > :recently"
)
# From either, no row means a bad token.
_confirm_viewer = Statement(f"SELECT {_VIEWER_SQL}, NULL FROM {SIGNED_IN_SQL}")
_confirm = Statement(
    f"""SELECT {_VIEWER_SQL}, c.id, c.contacts_changed > :dealt OR v.contacts_changed > :dealt, {CARD_SQL}
    FROM {SIGNED_IN_SQL}
    LEFT JOIN people_profile c ON {ELIGIBLE_AMONG_SQL} AND {AWAKE_SQL} AND {UNSEEN_SQL}"""
)


class Page(NamedTuple):
    cards: list[Card]
    cursor: str | None = None
    empty_reason: str | None = None
    tightest_preference: str | None = None


def read_feed(claim: Claim, limit: int, cursor: str = "") -> Page:
    try:
        reading = _Reading(claim, limit, cursor)
        page = reading.page()
    except RedisError:
        sign_in(claim)  # A stranger is told 401, not how Redis is doing.
        raise
    shown.remember(claim, reading.origins)
    return page


def _why_closed(viewer: int) -> str:
    held, needs_phone = Profile.objects.values_list("held", "needs_phone").get(pk=viewer)
    return "under_review" if held else "phone_required" if needs_phone else "paused"


class _Reading:
    def __init__(self, claim: Claim, limit: int, cursor: str) -> None:
        self.claim = claim
        self.limit = limit
        self.low_water = max(LOW_WATER, limit)
        self.deck = Deck(get_client(), claim.viewer)
        self.cards: list[Card] = []
        self.origins: shown.Origins = {}
        self.passed_over = 0
        self.withdrew = False  # Since the last deal, which counted on those cards.
        self.room: int | None = None  # What the daily allowance and the ceiling leave for this page.
        # Generation 0: any deck will do, and a stale one may be replaced.
        self.generation, self.after = _parse(cursor) if cursor else (0, TOP)
        self.has_cursor = bool(cursor)

    def page(self) -> Page:
        deal = Deal()
        for _ in range(MOST_ROUNDS):
            # Reading further ahead for each card passed over gets through a long run of them in a few rounds.
            count = min(self.limit - len(self.cards) + self.passed_over, LONGEST_WINDOW)
            window = self.deck.read(self.after, count, low_water=self.low_water)
            rows = self._confirm(window)
            stamp, daily_cards, is_new = rows[0][:3]
            if stamp is None:
                return Page([], None, _why_closed(self.claim.viewer))
            if not self._is_usable(window, stamp):
                deal = self._start_again(window, stamp)
                continue
            self.generation = window.generation
            if self.room is None:
                self.room = self._room(window, daily_cards, is_new=is_new)
            confirmed = {row[4]: row for row in rows}
            if window.stamp != stamp and not self._withdraw_unused_models(window, confirmed):
                deal = self._start_again(window, stamp)
                continue
            self._withdraw_refused(window, confirmed)
            self._collect(window, confirmed)
            if window.ran_low and len(self.cards) == self.limit:
                with suppress(RedisError):
                    deal_ahead.enqueue(str(self.claim.viewer))
            if self.room is not None and len(self.cards) >= self.room:
                return Page(self.cards, None, None if self.cards else "allowance_spent")
            if len(self.cards) == self.limit:
                return Page(self.cards, self._cursor())
            if len(window.cards) < count:
                if deal.was_last_for(window) and not self.withdrew:
                    return self._last_page(deal)
                deal, self.withdrew = top_up(self.claim.viewer), False
        raise UnavailableError(retry_after=1)

    def _confirm(self, window: Window) -> list[tuple[Any, ...]]:
        viewer, digest = self.claim
        now = datetime.now(UTC)
        rows = (_confirm if window.cards else _confirm_viewer).rows(
            viewer=viewer,
            digest=digest,
            ids=[card[0] for card in window.cards],
            dealt=window.started - CONTACTS_MARGIN_SECONDS,
            today=today(),
            now=timestamp(now),
            recently=timestamp(now - ACTIVITY_RESOLUTION),
        )
        if not rows:
            raise rejected()
        if not rows[0][3]:
            sign_in(self.claim)  # Notes the visit.
        return rows

    def _room(self, window: Window, daily_cards: int | None, *, is_new: bool) -> int | None:
        rooms = []
        if ceiling := allowance.ceiling(settings.CARDS_CEILING, is_new=is_new):
            rooms.append(ceiling - window.served_today)
        if daily_cards is not None:
            rooms.append(allowance.cards_left(self.claim.viewer, daily_cards) - window.skipped)
        return min(rooms, default=None)

    def _is_usable(self, window: Window, stamp: int) -> bool:
        if self.generation:
            # A position beyond the last means that Redis went back to an older copy of the deck.
            return window.generation == self.generation and self.after <= window.last_position
        return window.stamp == stamp

    def _start_again(self, window: Window, stamp: int) -> Deal:
        if self.has_cursor:
            raise GoneError("The deck behind this cursor is gone. Read the feed without one.", code="cursor_expired")
        self.cards, self.room, self.generation, self.after = [], None, 0, TOP
        contents = self.deck.start(stamp, replacing=window.generation) if window.stamp != stamp else None
        # Someone is waiting, so deal little; but enough that a visit of two pages needs no second deal from a worker.
        return top_up(self.claim.viewer, contents, at_most=2 * self.limit + self.low_water)

    def _withdraw_unused_models(self, window: Window, confirmed: dict[int, tuple[Any, ...]]) -> bool:
        """Take out the cards of models that have left the blend. False if that would make the cursor skip someone."""
        proposed = {one: source for one, source, _ in window.cards if source > 0 and one in confirmed}
        in_use = models_in_use(self.claim.viewer) if proposed else set()
        unused = [one for one, model in proposed.items() if model not in in_use]
        if not unused:
            return True
        for one in unused:
            del confirmed[one]
        self.withdrew = True
        return not self.deck.withdraw(window.generation, unused)

    def _withdraw_refused(self, window: Window, confirmed: dict[int, tuple[Any, ...]]) -> None:
        refused = [one for one, _, _ in window.cards if one not in confirmed]
        self.passed_over += len(refused)
        if refused and (kept := [card.candidate for card in self.deck.withdraw(window.generation, refused)]):
            # Those who are seen cannot come back, so they need no place kept.
            seen = Decision.objects.filter(viewer=self.claim.viewer, candidate__in=kept, verdict__gte=Verdict.SEEN)
            if gone := list(seen.values_list("candidate", flat=True)):
                self.deck.take(gone)

    def _collect(self, window: Window, confirmed: dict[int, tuple[Any, ...]]) -> None:
        """Add as many of the window's confirmed cards as fit, and move past them."""
        fit = max(0, min(self.limit, self.limit if self.room is None else self.room) - len(self.cards))
        chosen = [card for card in window.cards if card[0] in confirmed][:fit]
        stale = [one for one, _, friends in chosen if confirmed[one][5] or friends == MOST_MUTUAL_FRIENDS]
        recounted = dict(zip(stale, mutual_friends(self.claim.viewer, stale), strict=True)) if stale else {}
        for one, source, friends in chosen:
            card = make_card(confirmed[one][6:])
            card["mutual_friends"] = recounted.get(one, friends)
            self.cards.append(card)
            self.origins[card["id"]] = one, source
        if chosen and len(chosen) == fit:
            self.after = window.position_of(window.cards.index(chosen[-1]))
        elif window.cards:
            self.after = window.position_of(len(window.cards) - 1)

    def _last_page(self, deal: Deal) -> Page:
        if deal.supply == Supply.UNKNOWN:
            if not self.cards:
                raise UnavailableError(
                    "The feed's index is being rebuilt. Try again.", code="rebuilding", retry_after=2
                )
            return Page(self.cards, self._cursor())
        if self.cards:
            return Page(self.cards)
        events.publish(FeedRanDry(self.claim.viewer, deal.supply.value))
        # The deal's own reason counts hidden people, whom a member could locate by watching it change.
        reason = Supply.SEEN_EVERYONE if deal.viewer_has_history else Supply.NOBODY_NEARBY
        return Page([], None, reason.value, tightest_preference(self.claim.viewer))

    def _cursor(self) -> str:
        return f"{self.generation:x}_{self.after}"


def _parse(cursor: str) -> tuple[int, int]:
    found = _CURSOR.fullmatch(cursor)
    if not found or not int(found[1], 16):
        raise bad_cursor()
    return int(found[1], 16), int(found[2])
