"""The model: the log-odds that one person likes another are the first's taste · the second's appeal.

    taste  = (how readily they like, 1, what they look for …)
    appeal = (1, how widely they are liked, what they offer …)

It is fitted by variational Bayes. How much people vary, and how taste goes with appeal, is learned with the rest, so
there is no regularisation to tune, and factors that the data do not support fade away.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from matching.learning.numeric.choices import Choices, Flags, Grouped, Rows
from matching.learning.numeric.compiled import in_threads
from matching.learning.numeric.newton import WIDTH, Floats, step

TASTE, APPEAL = slice(0, WIDTH), slice(WIDTH, 2 * WIDTH)
ONES = [1, WIDTH]
# The first guess at the prior counts for as much as this many people.
PRIOR_WEIGHT = 20
# It has people look for their own sort, which lines taste up with appeal from the first round.
FIRST_CORRELATION = 0.7
ROUNDS = 20
# Learning the prior any sooner would shrink the factors away before they have found their direction.
ROUNDS_ON_FIRST_PRIOR = 7
ROUNDS_FOR_ONE = 5
PEOPLE_PER_TASK = 4096


@dataclass(frozen=True)
class Prior:
    """The normal distribution of taste and appeal, end to end, over all people."""

    mean: NDArray[np.float64]
    covariance: NDArray[np.float64]

    def given(self, side: slice, other_side: Floats) -> tuple[Floats, Floats]:
        """What to expect of one side of people whose other side is known: the means, and one precision matrix."""
        other = APPEAL if side == TASTE else TASTE
        precision = np.linalg.inv(self.covariance)
        pull = np.linalg.solve(precision[side, side], precision[side, other]).T
        means = (self.mean[side] + self.mean[other] @ pull).astype(np.float32) - other_side @ pull.astype(np.float32)
        return means, np.ascontiguousarray(precision[side, side], np.float32)


@dataclass(frozen=True)
class Tastes:
    taste: Floats
    appeal: Floats
    prior: Prior

    def logits(self, viewers: Rows, candidates: Rows) -> Floats:
        return np.asarray(np.einsum("ij,ij->i", self.taste[viewers], self.appeal[candidates]))


def chance(logits: NDArray[Any]) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * logits))


def fit(choices: Choices, people: int) -> Tastes:
    made, received = choices.by_viewer(people), choices.reversed().by_viewer(people)
    known = np.flatnonzero(made.counts + received.counts)
    known = known[:: len(known) // 50_000 + 1]
    prior = first = _first_prior(choices)
    taste, appeal = np.zeros((2, people, 2 * WIDTH), np.float32)
    taste[:, :WIDTH], appeal[:, :WIDTH] = first.mean[TASTE], first.mean[APPEAL]
    appeal[:, 2:WIDTH] = np.random.default_rng(0).standard_normal((people, WIDTH - 2), np.float32)
    for done in range(ROUNDS):
        _improve(made, taste, appeal, *prior.given(TASTE, appeal[:, :WIDTH]))
        _improve(received, appeal, taste, *prior.given(APPEAL, taste[:, :WIDTH]))
        if done >= ROUNDS_ON_FIRST_PRIOR:
            prior = _learn_prior(taste[known], appeal[known], first)
    return Tastes(taste[:, :WIDTH].copy(), appeal[:, :WIDTH].copy(), prior)


def fit_one(prior: Prior, own_appeal: Floats, appeals: Floats, liked: Flags) -> Floats:
    """One person's taste, from their decisions on people whose appeal is known."""
    means, precision = prior.given(TASTE, own_appeal[None])
    taste, fixed = (np.hstack([part, np.zeros_like(part)]) for part in (means, appeals))
    starts, rows = np.array([0, len(liked)]), np.arange(len(liked), dtype=np.int32)
    for _ in range(ROUNDS_FOR_ONE):
        step(0, 1, starts, rows, liked, taste, fixed, means, precision)
    return taste[0, :WIDTH]


def _improve(grouped: Grouped, own: Floats, fixed: Floats, means: Floats, precision: Floats) -> None:
    def improve_from(first: int) -> None:
        last = min(first + PEOPLE_PER_TASK, len(own))
        step(first, last, grouped.starts, grouped.others, grouped.liked, own, fixed, means, precision)

    firsts = range(0, len(own), PEOPLE_PER_TASK)
    list(in_threads(improve_from, firsts) if len(firsts) > 1 else map(improve_from, firsts))


def _first_prior(choices: Choices) -> Prior:
    mean, variance = np.zeros(2 * WIDTH), np.ones(2 * WIDTH)
    likes = int(choices.liked.sum())
    mean[0] = np.log((likes + 1) / (len(choices) - likes + 1))
    mean[ONES], variance[ONES] = 1, 1e-8
    covariance, factors = np.diag(variance), np.arange(2, WIDTH)
    covariance[factors, factors + WIDTH] = covariance[factors + WIDTH, factors] = FIRST_CORRELATION
    return Prior(mean, covariance)


def _learn_prior(taste: Floats, appeal: Floats, first: Prior) -> Prior:
    means = np.hstack([taste[:, :WIDTH], appeal[:, :WIDTH]], dtype=np.float64)
    doubt = np.concatenate([taste[:, WIDTH:].sum(axis=0), appeal[:, WIDTH:].sum(axis=0)])
    mean = first.mean + (means - first.mean).sum(axis=0) / (len(means) + PRIOR_WEIGHT)
    mean[ONES] = 1
    means -= mean
    means[:, ONES] = 0
    scatter = means.T @ means + np.diag(doubt) + PRIOR_WEIGHT * first.covariance
    return Prior(mean, scatter / (len(means) + PRIOR_WEIGHT))
