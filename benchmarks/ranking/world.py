"""Invented people's hidden tastes and habits. The product sees only the visits and decisions that follow from them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Flags = NDArray[np.bool_]

OURS, TWO_SIDED, TRUE_CHANCES = "ours", "two-sided", "true-chances"
# Cosine-to-liked makes the most matches of these, so the others run only on request.
ONE_SIDED = ("cosine-to-liked", "popularity", "nearest", "random")
POLICIES = (OURS, TWO_SIDED, TRUE_CHANCES, *ONE_SIDED)
# The published figures' seeds. Tune the product and the baselines on others.
SEEDS = (101, 102, 103, 104, 105)

# The standard deviations, in log-odds of a like, of personal taste and of the candidate's popularity.
MIXES = {"taste-led": (2.5, 0.7), "even": (1.75, 1.75), "popularity-led": (1.0, 2.0)}
CLUSTERED = "clustered"
MARKETS = (*MIXES, CLUSTERED)
HIDDEN_FACTORS = 4
CROWDS = 20
DAYS = 30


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


def clustered_chances(random: np.random.Generator, people: int) -> NDArray[np.float64]:
    """No log-odds and no bell curves: a like needs the right crowd, and looks that clear the viewer's bar.

    Crowds differ in size. Each is drawn to itself and to about three others, and each person to about one more.
    """
    crowd = random.choice(CROWDS, people, p=random.dirichlet(np.full(CROWDS, 3)))
    drawn = (random.random((CROWDS, CROWDS)) < 0.15) | np.eye(CROWDS, dtype=np.bool_)
    wanted = drawn[crowd] | (random.random((people, CROWDS)) < 0.05)
    looks = random.random(people)
    bar = 0.3 * looks + 0.4 * random.random(people)
    return np.where(wanted[:, crowd], 0.85, 0.1) * np.where(looks > bar[:, None], 1, 0.25)


class Population:
    """Who would like whom, and who is there on each day. Every policy meets the same one."""

    def __init__(self, market: str, seed: int, people: int) -> None:
        random, rows = np.random.default_rng(seed), np.arange(people)
        if market == CLUSTERED:
            self.chances = clustered_chances(random, people)
        else:
            self.chances = World(random, people, market).chance_of_like(rows[:, None], rows)
        self.would_like = random.random(self.chances.shape) < self.chances
        keenness = random.uniform(0.1, 0.5, people)
        visitors = [random.permutation(rows[random.random(people) < keenness]) for _ in range(DAYS)]
        self.genders = 1 + rows % 2
        self.places = (40.75, -73.98) + np.random.default_rng(0).normal(size=(people, 2)) * 0.04
        # A third join late, and a third leave. Half of those who leave pause, and the rest just stop coming.
        changes = (random.random((2, people)) < 1 / 3) & (market == CLUSTERED)
        joins = np.where(changes[0], random.integers(1, DAYS, people), 0)
        leaves = np.where(changes[1], random.integers(joins + 1, DAYS + 1), DAYS)
        days = np.arange(DAYS)[:, None]
        self.active = (joins <= days) & ((days < leaves) | (random.random(people) < 0.5))
        self.visitors = [some[(joins[some] <= day) & (day < leaves[some])] for day, some in enumerate(visitors)]
