"""How the cards of each source, and of each blend in a split, have fared."""

from collections import defaultdict
from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray

from matching.feed.blend import in_trial
from matching.staff.figures.cards import Cards
from matching.staff.figures.rates import Outcomes


class BySource:
    def __init__(self, first: date, last_id: int) -> None:
        self.first = np.datetime64(first)
        self.outcomes: dict[int, Outcomes] = defaultdict(Outcomes)
        self.was_shown: dict[int, NDArray[np.bool_]] = defaultdict(lambda: np.zeros(last_id + 1, np.bool_))
        self.was_active = np.zeros(last_id + 1, np.bool_)

    def add(self, cards: Cards) -> None:
        cards = cards[cards["date"] >= self.first]
        self.was_active[cards["viewer"]] = True
        for source in np.unique(cards["source"]).tolist():
            its_own = cards[cards["source"] == source]
            self.outcomes[source].add(its_own)
            self.was_shown[source][its_own["candidate"]] = True

    def summary(self, listed: NDArray[np.int64]) -> dict[str, Any]:
        """Coverage is the share of the `listed` people whom a source showed to anyone."""
        return {
            str(source): outcomes.summary()
            | {"coverage": float(self.was_shown[source][listed].mean()) if len(listed) else None}
            for source, outcomes in self.outcomes.items()
        }


class ByBlend:
    def __init__(self, percent: int, seed: int) -> None:
        self.percent, self.seed = percent, seed
        self.a, self.b = Outcomes(), Outcomes()

    def add(self, cards: Cards) -> None:
        cards = cards[cards["since_split"]]
        gets_b = in_trial(cards["viewer"], self.percent, self.seed)
        self.a.add(cards[~gets_b])
        self.b.add(cards[gets_b])

    def summary(self) -> dict[str, Any]:
        return {"A": self.a.summary(), "B": self.b.summary()}
