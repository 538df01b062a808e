"""What happens in a day's visits. Profile ids are rows plus one."""

from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
from django.db import connection
from django.utils import timezone
from numpy.typing import NDArray

from benchmarks.ranking.world import Population
from cmb.redis.client import get_client
from cmb.sql import insert_many, timestamp
from matching.decisions.models import Decision, Match, Verdict
from matching.decisions.recording import Swipe, record
from matching.feed import blend, history
from matching.feed.recommendations import PART, Recommendations
from matching.feed.selection import CardSelector
from matching.learning import versions
from matching.people.models import Profile

# Each visitor's list from a baseline.
Lists = dict[int, list[int]]


class ProductFeed:
    """The product's selector, decisions and matches."""

    def __init__(self, population: Population, cards: int) -> None:
        self.population, self.cards = population, cards
        self.decided = np.zeros_like(population.would_like)
        self.public_ids = list(Profile.objects.order_by("pk").values_list("public_id", flat=True))

    def visit_all(self, day: int, lists: Lists | None) -> None:
        if lists:
            by_id = [(row + 1, [one + 1 for one in listed]) for row, listed in lists.items()]
            blend.replace_lists(blend.open_model("baseline").pk, by_id)
        for row in self.population.visitors[day].tolist():
            sources = {card.candidate: int(card.source) for card in CardSelector(row + 1).deal(self.cards)}
            shown, likes = [one - 1 for one in sources], self.population.would_like[row]
            swipes = [Swipe(self.public_ids[one], Verdict.LIKE if likes[one] else Verdict.PASS) for one in shown]
            record(row + 1, swipes, sources=sources)
            history.note_seen(row + 1, list(sources))
            self.decided[row, shown] = True
        liked = self.decided & self.population.would_like
        if Match.objects.count() != (liked & liked.T).sum() // 2:
            raise RuntimeError("The matches in SQL are not the mutual likes.")


class ArrayFeed:
    """The selector's rules on arrays: the latest admirers take turns with the list, and the nearest people follow it.

    Training and its lists are still the product's, from SQL to Redis.
    """

    def __init__(self, population: Population, cards: int) -> None:
        self.population, self.cards = population, cards
        self.decided = np.zeros_like(population.would_like)
        self.admirers: list[list[int]] = [[] for _ in self.decided]
        self.admirer_weight = blend.feed_settings().admirer_weight
        places = population.places * (1, np.cos(np.radians(population.places[0, 0])))
        self.nearest = np.linalg.norm(places[:, None] - places, axis=2).argsort(axis=1)

    def visit_all(self, day: int, lists: Lists | None) -> None:
        visitors, before = self.population.visitors[day].tolist(), self.decided.copy()
        listed = _trained_lists(visitors) if lists is None else lists
        for row in visitors:
            for one in list(islice(self._cards(day, row, listed.get(row, [])), self.cards)):
                if one in self.admirers[row]:
                    self.admirers[row].remove(one)
                elif self.population.would_like[row, one]:
                    self.admirers[one].append(row)
                self.decided[row, one] = True
        if lists is None:
            self._store(*np.nonzero(self.decided & ~before))

    def _cards(self, day: int, row: int, listed: list[int]) -> Iterator[int]:
        genders, active = self.population.genders, self.population.active[day]
        is_stranger = active & (genders != genders[row]) & ~self.decided[row]
        is_stranger[self.admirers[row]] = False

        def strangers() -> Iterator[int]:
            for one in chain(listed, map(int, self.nearest[row])):
                if is_stranger[one]:
                    is_stranger[one] = False
                    yield one

        admirers = (one for one in reversed(self.admirers[row]) if active[one])
        return blend.interleave([(self.admirer_weight, admirers), (1, strangers())])

    def _store(self, viewers: NDArray[np.intp], candidates: NDArray[np.intp]) -> None:
        verdicts = np.where(self.population.would_like[viewers, candidates], Verdict.LIKE.value, Verdict.PASS.value)
        now = timestamp(timezone.now())
        rows = [
            (*row, now, row[2] == Verdict.LIKE)
            for row in np.column_stack([viewers + 1, candidates + 1, verdicts]).tolist()
        ]
        insert_many(Decision, ("viewer_id", "candidate_id", "verdict", "at", "awaiting"), rows)
        with connection.cursor() as cursor:
            cursor.execute(
                "UPDATE decisions_decision AS d SET awaiting = FALSE WHERE awaiting AND EXISTS"
                " (SELECT 1 FROM decisions_decision WHERE viewer_id = d.candidate_id AND candidate_id = d.viewer_id)"
            )


def _trained_lists(visitors: list[int]) -> Lists:
    stored = [Recommendations(get_client(), version.model_id) for version in versions.serving()]
    return {row: (lists.read(row + 1, PART) - 1).tolist() for lists in stored for row in visitors}
