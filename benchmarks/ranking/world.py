"""Invented people's hidden tastes. The product sees only the decisions that follow from them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

OURS = "ours"
BASELINES = ("cosine-to-liked", "popularity", "nearest", "random")
# The standard deviations, in log-odds of a like, of personal taste and of the candidate's popularity.
MIXES = {"taste-led": (2.5, 0.7), "even": (1.75, 1.75), "popularity-led": (1.0, 2.0)}
HIDDEN_FACTORS = 4


class World:
    """People tend to like their own sort, and the popular are choosier. About one card in four would be liked."""

    def __init__(self, random: np.random.Generator, people: int, mix: str) -> None:
        taste, popularity = MIXES[mix]
        self.offers, whims = random.normal(size=(2, people, HIDDEN_FACTORS)).astype(np.float32)
        self.wants = (0.5 * self.offers + 0.75**0.5 * whims) * (taste / HIDDEN_FACTORS**0.5)
        appeal = random.normal(size=people)
        self.popularity = popularity * appeal
        self.readiness = -2 + 0.6 * random.normal(size=people) - 0.3 * appeal

    def chance_of_like(self, viewers: NDArray[Any], candidates: NDArray[Any]) -> NDArray[np.float64]:
        taste = (self.wants[viewers] * self.offers[candidates]).sum(axis=-1)
        return np.asarray(1 / (1 + np.exp(-self.readiness[viewers] - self.popularity[candidates] - taste)))
