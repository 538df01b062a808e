"""The noon spike: visits that arrive at a fixed rate, whether or not the server keeps up."""

import secrets
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta

import msgspec
import numpy as np

from benchmarks.feed import published
from benchmarks.feed.city import Member, pk_of
from benchmarks.feed.contest import OURS, PAGE, PUBLISHED
from benchmarks.load import Visitor, arrive, drive, request
from benchmarks.servers import progress
from cmb.redis.client import get_bulk_client
from matching.decisions.models import Decision
from matching.feed import history
from matching.feed.deck import Deck
from matching.feed.jobs import deal_ahead
from matching.feed.supply import DEAL, deal_for_visits

LONGEST_P99 = 0.1
REQUESTS_PER_VISIT = 7
# A visit uses up a page, so one deal serves this many. That share of the visitors run low, to give the worker its due.
VISITS_PER_DEAL = DEAL // PAGE


class Spike:
    def __init__(self, url: str, members: Sequence[Member], matches: Mapping[int, str], seconds: float) -> None:
        self.url, self.members, self.matches, self.seconds = url, members, matches, seconds

    def highest_rate(self, contender: str, *, dealt: bool = False) -> float:
        """Requests per second with p99 under 100 ms: down from the most that it can take, in steps of a twentieth.

        With `dealt`, visitors have the decks that the noon batch leaves. Otherwise each one's first request deals.
        """
        for members in (self.members[:32], self.members[:160]):  # The first is to warm up.
            self._reset(contender, members, dealt)
            rate = drive(self.url, [self._visit(contender, member) for member in members])
        rate *= 1.2  # A server takes more when they do not all come at once.
        for _ in range(30):
            members = self.members[: max(20, int(rate / REQUESTS_PER_VISIT * self.seconds))]
            self._reset(contender, members, dealt)
            latencies = arrive(self.url, [self._visit(contender, one) for one in members], rate / REQUESTS_PER_VISIT)
            p99 = float(np.quantile(latencies, 0.99))
            progress(f"{contender} at {rate:.0f} requests/s: p99 {p99 * 1000:.0f} ms")
            # A worker that has fallen behind has not held the rate.
            if p99 < LONGEST_P99 and deal_ahead.structure.counts().due <= rate * LONGEST_P99 / REQUESTS_PER_VISIT:
                return rate
            rate *= 0.95
        return 0

    def _visit(self, contender: str, member: Member) -> Visitor:
        """Read the feed, decide on three, report the rest seen, write to a match, and read the feed again."""
        feed = request(f"{contender}/feed/?limit={PAGE}", member.token)
        first = msgspec.json.decode((yield feed))["results"]
        for card, decision in zip(first, ("like", "pass", "pass"), strict=False):
            yield request(f"{contender}/decisions/", member.token, {"profile": card["id"], "decision": decision})
        yield request(f"{contender}/seen/", member.token, {"profiles": [card["id"] for card in first[3:]]})
        message = {"text": "An invented message.", "client_id": secrets.token_hex(8)}
        yield request(f"{OURS}/matches/{self.matches[member.pk]}/messages/", member.token, message)
        second = msgspec.json.decode((yield feed))["results"]
        shown = {pk_of(card) for card in first + second}
        if len(shown) != 2 * PAGE or not shown <= member.showable:
            raise RuntimeError(f"{contender} gave member {member.pk} a wrong page")

    def _reset(self, contender: str, members: Sequence[Member], dealt: bool) -> None:
        recent = datetime.now(UTC) - timedelta(days=1)
        Decision.objects.filter(viewer__in=[member.pk for member in members], at__gt=recent).delete()
        for member in members:
            if contender == PUBLISHED:
                published.store_member(member)
            elif contender == OURS:
                Deck(get_bulk_client(), member.pk).discard()
                history.rebuild_filter(member.pk)
        if dealt:
            deal_for_visits([member.pk for member in members])
            for member in members[::VISITS_PER_DEAL]:
                deck = Deck(get_bulk_client(), member.pk)
                deck.take(deck.contents().candidates[3 * PAGE :])
