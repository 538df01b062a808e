"""Other ways to rank a market. Each scores every pair, from the decisions so far."""

from typing import Any

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from numpy.typing import NDArray
from scipy import optimize, sparse, special

from benchmarks.ranking.world import TRUE_CHANCES, TWO_SIDED, Flags, Population

# The number that gives cosine-to-liked the most matches here, of 4, 8, 16 and 100.
ALS_FACTORS = 100
# Of twelve settings tried, these make the most matches in the even market of seed 0.
FACTORS, PENALTY, BIAS_PENALTY = 4, 0.3, 0.5
STEPS_PER_NIGHT = 20
LIST_LENGTH = 64


class Baseline:
    def __init__(self, policy: str, population: Population) -> None:
        self.policy, self.population, self.random = policy, population, np.random.default_rng(0)
        self.factorisation = LogisticFactorisation(len(population.chances), self.random)

    def lists(self, day: int, decided: Flags) -> dict[int, list[int]]:
        """By row, for the day's visitors."""
        if self.policy == "nearest":
            return {}
        genders, visitors = self.population.genders, self.population.visitors[day]
        is_open = (genders[:, None] != genders) & self.population.active[day] & ~decided
        scores = np.where(is_open, self.scores(decided), -np.inf)[visitors]
        return dict(zip(visitors.tolist(), np.argsort(-scores)[:, :LIST_LENGTH].tolist(), strict=True))

    def scores(self, decided: Flags) -> NDArray[Any]:
        liked = decided & self.population.would_like
        ties = self.random.random(decided.shape) / 1000
        if self.policy in (TWO_SIDED, TRUE_CHANCES):
            p = self.factorisation.fit(decided, liked) if self.policy == TWO_SIDED else self.population.chances
            # As in the product, no place goes to someone who has passed on the viewer. The feed brings admirers.
            return np.where(decided.T, -np.inf, p * p.T * (1 + ties))
        if self.policy == "popularity":
            return np.asarray(ties + (liked.sum(axis=0) + 1) / (decided.sum(axis=0) + 4))
        if self.policy == "cosine-to-liked" and liked.any():
            als = AlternatingLeastSquares(ALS_FACTORS, num_threads=1, random_state=0)
            als.fit(sparse.csr_matrix(liked, dtype=np.float32), show_progress=False)
            directions = als.item_factors / np.linalg.norm(als.item_factors, axis=1, keepdims=True).clip(min=1e-20)
            return np.asarray(ties + liked @ directions @ directions.T)
        return ties


class LogisticFactorisation:
    """Log-odds are a mean, two biases and a dot product, with L2 penalties. L-BFGS goes on from last night's fit."""

    def __init__(self, people: int, random: np.random.Generator) -> None:
        self.random = random
        # The viewers' side, then the candidates'. Each line is a bias and the factors.
        self.sides = np.zeros((2, people, 1 + FACTORS))
        self.penalties = np.array([BIAS_PENALTY, *[PENALTY] * FACTORS])

    def fit(self, decided: Flags, liked: Flags) -> NDArray[np.float64]:
        """The chance that each person likes each other."""
        errors = sparse.csr_array(decided, dtype=np.float64)
        pairs, truth = np.flatnonzero(decided), liked[decided]
        mean = special.logit((truth.sum() + 1) / (len(truth) + 2))

        def loss(flat: NDArray[Any]) -> tuple[float, NDArray[Any]]:
            sides = flat.reshape(self.sides.shape)
            left, right = _with_ones(sides)
            logits = mean + (left @ right.T).take(pairs)
            errors.data = special.expit(logits) - truth
            slopes = np.array([(errors @ right)[:, 1:], np.delete(errors.T @ left, 1, axis=1)])
            penalty = (self.penalties * sides**2).sum() / 2
            surprise = -special.log_expit(np.where(truth, logits, -logits)).sum()
            return penalty + surprise, (slopes + self.penalties * sides).ravel()

        if len(pairs):
            # The noise revives factors that the penalty has shrunk to zero, where they have no slope.
            start = self.sides + self.random.normal(size=self.sides.shape) * 0.05
            options: Any = {"maxiter": STEPS_PER_NIGHT, "maxcor": 5}
            found = optimize.minimize(loss, start.ravel(), jac=True, method="L-BFGS-B", options=options)
            self.sides = found.x.reshape(self.sides.shape)
        left, right = _with_ones(self.sides)
        return np.asarray(special.expit(mean + left @ right.T))


def _with_ones(sides: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each side gets a 1 to meet the other's bias."""
    return np.insert(sides[0], 0, 1, axis=1), np.insert(sides[1], 1, 1, axis=1)
