"""The timed comparisons over HTTP. Every reply that is read is checked against brute force."""

import time
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import cycle, islice
from statistics import median
from typing import Any

import msgspec
import numpy as np

from benchmarks.feed import postgres_alone, published
from benchmarks.feed.city import City, Member, analyse, pk_of, public_id
from benchmarks.load import Visitor, drive, hammer, request
from cmb.redis.client import get_bulk_client
from matching.contacts.sets import ContactSets
from matching.decisions.models import Decision
from matching.feed import history
from matching.feed.deck import Deck

OURS, PUBLISHED, POSTGRES = "/api/v1", "/api/v1/published", "/api/v1/postgres"
PAGE = 20
VISIT = 500
CONTACTS = 300


class Contest:
    def __init__(self, url: str, seconds: float, rounds: int) -> None:
        self.url = url
        self.seconds = seconds
        self.rounds = rounds
        self.shown: set[int] = set()
        self.contacts: dict[int, set[int]] = {}

    def compare(
        self, measure: Callable[[str, Sequence[Member]], float], members: Sequence[Member], *contenders: str
    ) -> list[float]:
        """The median of rounds in which the contenders take turns."""
        rounds = [[measure(contender, members) for contender in contenders] for _ in range(self.rounds)]
        return [median(results) for results in zip(*rounds, strict=True)]

    def check_first_page(self, contender: str, members: Sequence[Member]) -> None:
        """With its counts of mutual friends, which would take too long to check while a visit is timed."""
        drive(self.url, [self._visit(contender, member, pages=1) for member in members])

    def ready_feed(self, contender: str, members: Sequence[Member]) -> float:
        """Requests per second."""
        self.check_first_page(contender, members)
        return hammer(self.url, [self._feed_request(contender, member) for member in members], self.seconds)

    def visits(self, contender: str, members: Sequence[Member]) -> float:
        """Cards per second, starting without a deck."""
        self.reset(members)
        rate = drive(self.url, [self._visit(contender, member, pages=VISIT // PAGE) for member in members])
        self.reset(members)
        return rate * PAGE / 2

    def first_feed(self, contender: str, members: Sequence[Member]) -> float:
        """Mean milliseconds, one member at a time."""
        self.reset(members)
        history.forget_filters(get_bulk_client(), [member.pk for member in members])
        return 1000 * float(
            np.mean([1 / drive(self.url, [self._visit(contender, member, pages=1)]) for member in members])
        )

    def writes(self, members: Sequence[Member]) -> Iterator[float]:
        """Decisions per second, then reports of 20 cards per second."""

        def writer(member: Member, batch: int, deadline: float) -> Visitor:
            people = map(public_id, member.showable)
            for decision in cycle(("like", "pass", "pass")):
                if batch == 1:
                    yield request(f"{OURS}/decisions/", member.token, {"profile": next(people), "decision": decision})
                else:
                    yield request(f"{OURS}/seen/", member.token, {"profiles": list(islice(people, batch))})
                if time.perf_counter() > deadline:
                    return

        for batch in (1, PAGE):
            yield drive(self.url, [writer(member, batch, time.perf_counter() + 2 * self.seconds) for member in members])
            self.reset(members)

    def add_contacts(self, city: City, members: Sequence[Member]) -> None:
        """For the members and all whom they have been shown. A smaller table can only flatter the baselines."""
        book = city.random.integers(-(2**63), 2**63 - 1, 40_000)
        owners = sorted(self.shown | {member.pk for member in members})
        lists = {owner: np.sort(city.random.choice(book, CONTACTS, replace=False)).tolist() for owner in owners}
        for start in range(0, len(owners), 200):
            ContactSets(get_bulk_client()).replace((owner, lists[owner]) for owner in owners[start : start + 200])
        postgres_alone.store_contacts(lists)
        analyse()
        self.contacts = {owner: set(listed) for owner, listed in lists.items()}
        self.reset(members)

    def reset(self, members: Sequence[Member]) -> None:
        recent = datetime.now(UTC) - timedelta(days=1)
        for member in members:
            Deck(get_bulk_client(), member.pk).discard()
            if Decision.objects.filter(viewer=member.pk, at__gt=recent).delete()[0]:
                history.rebuild_filter(member.pk)
                published.store_member(member)

    def _feed_request(self, contender: str, member: Member) -> bytes:
        mutual = "&mutual=1" if self.contacts and contender != OURS else ""
        return request(f"{contender}/feed/?limit={PAGE}{mutual}", member.token)

    def _visit(self, contender: str, member: Member, pages: int) -> Visitor:
        met: set[int] = set()
        for _ in range(pages):
            cards = msgspec.json.decode((yield self._feed_request(contender, member)))["results"]
            people = set(map(pk_of, cards))
            if len(people) != PAGE or not people <= member.showable or people & met:
                raise RuntimeError(f"{contender} gave member {member.pk} a wrong page")
            if pages == 1:
                self._check_mutual_friends(contender, member, cards)
            else:
                yield request(f"{contender}/seen/", member.token, {"profiles": [card["id"] for card in cards]})
            met |= people
        self.shown |= met

    def _check_mutual_friends(self, contender: str, member: Member, cards: list[dict[str, Any]]) -> None:
        for card in cards:
            shared = len(self.contacts.get(member.pk, set()) & self.contacts.get(pk_of(card), set()))
            if card["mutual_friends"] != (shared if shared >= 3 else 0):
                raise RuntimeError(f"{contender} gave member {member.pk} a wrong count of mutual friends")
