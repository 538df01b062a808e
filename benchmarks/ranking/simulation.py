"""Thirty days of a market, through the product's selector, decisions and matches.

Every policy meets the same people, who visit on the same days and would decide the same way. All get the feed's own
help: admirers come early, nobody is shown twice, and nearby people follow when a list ends.
"""

from datetime import date
from typing import Any

import numpy as np
from django.db import transaction
from implicit.cpu.als import AlternatingLeastSquares
from numpy.typing import NDArray
from scipy import sparse
from threadpoolctl import threadpool_limits

from benchmarks.ranking.world import OURS, World
from cmb.durability import repair
from cmb.redis.client import get_bulk_client
from matching.decisions import services
from matching.decisions.models import Decision, Match, Verdict
from matching.feed import blend, history
from matching.feed.models import Recommender
from matching.feed.selection import CardSelector
from matching.learning.similarity import unit
from matching.learning.training import train
from matching.people.services import create_profile

DAYS = 30
# The number that gives cosine-to-liked the most matches here, of 4, 8, 16 and 100.
ALS_FACTORS = 100
LIST_LENGTH = 32


class Simulation:
    def __init__(self, mix: str, seed: int, people: int, cards: int) -> None:
        self.random, self.cards = np.random.default_rng(seed), cards
        rows = np.arange(people)
        chances = World(self.random, people, mix).chance_of_like(rows[:, None], rows)
        self.would_like = self.random.random(chances.shape) < chances
        keenness = self.random.uniform(0.1, 0.5, people)
        self.visitors = [self.random.permutation(rows[self.random.random(people) < keenness]) for _ in range(DAYS)]
        genders = 1 + rows % 2
        self.suits = genders[:, None] != genders
        places = (40.75, -73.98) + self.random.normal(size=(people, 2)) * 0.04
        usual: dict[str, Any] = {"name": "Invented", "birth_date": date(1995, 1, 1), "max_distance_km": 100}
        with transaction.atomic():
            for gender, (latitude, longitude) in zip(genders.tolist(), places.tolist(), strict=True):
                create_profile(gender=gender, seeks=3 - gender, latitude=latitude, longitude=longitude, **usual)

    def run(self, policy: str) -> dict[str, float]:
        self._start_afresh()
        decided = np.zeros_like(self.would_like)
        for visitors in self.visitors:
            if policy == OURS:
                train()
            elif policy != "nearest":
                scores = np.where(self.suits & ~decided, self._scores(policy, decided), -np.inf)
                lists = np.argsort(-scores[visitors], axis=1)[:, :LIST_LENGTH] + 1
                model = blend.open_model(policy).pk
                blend.replace_lists(model, list(zip((visitors + 1).tolist(), lists.tolist(), strict=True)))
            with transaction.atomic():
                for row in visitors.tolist():
                    self._visit(row, decided)
        pairs = np.array(Match.objects.values_list("low", "high"))
        liked = decided & self.would_like
        if len(pairs) != (liked & liked.T).sum() // 2:
            raise RuntimeError("The matches in SQL are not the mutual likes.")
        return {"matches": len(pairs), "percent_matched": 100 * len(np.unique(pairs)) / len(decided)}

    def _visit(self, row: int, decided: NDArray[np.bool_]) -> None:
        """Profile ids are rows plus one."""
        cards = CardSelector(row + 1).deal(self.cards)
        for card in cards:
            verdict = Verdict.LIKE if self.would_like[row, card.candidate - 1] else Verdict.PASS
            services.decide(row + 1, card.candidate, verdict, source=card.source)
            decided[row, card.candidate - 1] = True
        history.note_seen(row + 1, [card.candidate for card in cards])

    def _scores(self, policy: str, decided: NDArray[np.bool_]) -> NDArray[Any]:
        scores, liked = self.random.random(decided.shape) / 1000, decided & self.would_like
        if policy == "popularity":
            scores += (liked.sum(axis=0) + 1) / (decided.sum(axis=0) + 4)
        elif policy == "cosine-to-liked" and liked.any():
            with threadpool_limits(1):
                als = AlternatingLeastSquares(ALS_FACTORS, num_threads=1, random_state=0)
                als.fit(sparse.csr_matrix(liked, dtype=np.float32), show_progress=False)
                directions = unit(als.item_factors)
                scores += liked @ directions @ directions.T
        return scores

    def _start_afresh(self) -> None:
        for model in (Match, Decision, Recommender):
            model.objects.all().delete()
        get_bulk_client().flushall()
        repair.rebuild_indexes()
