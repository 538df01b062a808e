"""Rates with 95% confidence intervals.

One person's cards are not independent trials: some people like nearly everyone. So the variance is taken between
people, and Wilson's interval is given the number of independent cards that would have had that variance.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from matching.staff.figures.cards import Cards

Z = 1.959964


class Rate(NamedTuple):
    value: float
    low: float
    high: float

    def minus(self, other: Rate) -> Rate:
        """Newcombe's interval for a difference."""
        value = self.value - other.value
        below = math.hypot(self.value - self.low, other.high - other.value)
        above = math.hypot(self.high - self.value, other.value - other.low)
        return Rate(value, value - below, value + above)


class Outcomes:
    """Sums up a group's cards, likes and matches. All of one viewer's cards must come in one call."""

    def __init__(self) -> None:
        self.people = 0
        self.totals = np.zeros(3)
        self.products = np.zeros((3, 3))

    def add(self, cards: Cards) -> None:
        viewers, whose = np.unique(cards["viewer"], return_inverse=True)
        each = np.array([np.bincount(whose, weights) for weights in (None, cards["liked"], cards["matched"])], float)
        self.people += len(viewers)
        self.totals += each.sum(axis=1)
        self.products += each @ each.T

    def summary(self) -> dict[str, Any]:
        return {"people": self.people, "cards": int(self.totals[0]), "like": self._rate(1), "match": self._rate(2)}

    def _rate(self, column: int) -> Rate | None:
        if not self.people:
            return None
        cards, products = self.totals[0], self.products
        share = float(self.totals[column] / cards)
        if self.people == 1 or share in (0, 1):
            return wilson(share, self.people)  # Nothing tells how people differ, so count each as one trial.
        residuals = products[column, column] - 2 * share * products[0, column] + share**2 * products[0, 0]
        variance = residuals / cards**2 * self.people / (self.people - 1)
        return wilson(share, float(min(cards, share * (1 - share) / variance) if variance > 0 else cards))


def wilson(share: float, trials: float) -> Rate:
    pull = Z**2 / trials
    centre = (share + pull / 2) / (1 + pull)
    margin = Z * math.sqrt(share * (1 - share) / trials + pull / (4 * trials)) / (1 + pull)
    return Rate(share, max(0.0, centre - margin), min(1.0, centre + margin))


def gini(amounts: NDArray[Any]) -> float | None:
    """0 when all have the same, and near 1 when one has everything."""
    total, count = float(amounts.sum()), len(amounts)
    if not total:
        return None
    return float((2 * np.arange(1, count + 1) - count - 1) @ np.sort(amounts).astype(float) / (count * total))
