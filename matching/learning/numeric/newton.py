"""The inner loop of training: one step of Bayesian logistic regression for each person.

numba vectorises only loops whose length it does not know, so the innermost ones run over a person's decisions.
"""

import math

import numpy as np
from numpy.typing import NDArray

from matching.learning.numeric.choices import Flags, Rows
from matching.learning.numeric.compiled import compiled

WIDTH = 16
# Loops over a multiple of this many numbers run wholly in SIMD.
BLOCK = 32
# Newton's method overshoots where the logistic curve is flat. With half its greatest curvature it cannot diverge.
LEAST_CURVATURE = 0.125

Floats = NDArray[np.float32]


@compiled
def step(
    first: int,
    last: int,
    starts: NDArray[np.int64],
    others: Rows,
    liked: Flags,
    own: Floats,
    fixed: Floats,
    prior_means: Floats,
    prior_precision: Floats,
) -> None:
    """Improve the beliefs `own[first:last]`, given `fixed`. A belief is WIDTH means, then their variances."""
    # The system is the matrix of curvatures, then a row of slopes.
    system, factors = np.empty((WIDTH + 1, WIDTH), np.float32), np.empty((WIDTH + 1, WIDTH), np.float32)
    most = np.max(starts[first + 1 : last + 1] - starts[first:last]) + BLOCK
    # A column per decision. Columns past a person's last get no weight.
    met = np.zeros((2 * WIDTH, most), np.float32)
    logits, doubts, weighted = np.empty(most, np.float32), np.empty(most, np.float32), np.empty(most, np.float32)
    weights, safe_weights, pulls = np.empty(most, np.float32), np.empty(most, np.float32), np.empty(most, np.float32)
    one = np.float32(1)
    for person in range(first, last):
        start, count = starts[person], starts[person + 1] - starts[person]
        padded = (count + BLOCK - 1) // BLOCK * BLOCK
        for n in range(count):
            other = np.uint32(others[start + n])
            for k in range(2 * WIDTH):
                met[k, n] = fixed[other, k]
        for n in range(padded):
            logits[n] = doubts[n] = weights[n] = safe_weights[n] = pulls[n] = 0
        for k in range(WIDTH):
            my_mean, my_variance = own[person, k], own[person, WIDTH + k]
            for n in range(padded):
                mean, variance = met[k, n], met[WIDTH + k, n]
                logits[n] += my_mean * mean
                doubts[n] += my_mean * my_mean * variance + my_variance * (mean * mean + variance)
        for n in range(count):
            # MacKay's approximation: doubt about the logit flattens the curve.
            flatten = one / np.sqrt(one + np.float32(math.pi / 8) * doubts[n])
            chance = one / (one + np.exp(-flatten * logits[n]))
            weights[n] = flatten * chance * (one - chance)
            safe_weights[n] = max(weights[n], flatten * np.float32(LEAST_CURVATURE))
            pulls[n] = np.float32(liked[start + n]) - chance + safe_weights[n] * logits[n]
        for row in range(WIDTH):
            slope = blur = evidence = np.float32(0)
            for n in range(padded):
                mean = met[row, n]
                slope += pulls[n] * mean
                blur += weights[n] * met[WIDTH + row, n]
                evidence += weights[n] * mean * mean
                weighted[n] = safe_weights[n] * mean
            # Four sums at a time keep the processor busy.
            for k in range(0, row + 1, 4):
                a = b = c = d = np.float32(0)
                for n in range(padded):
                    a += weighted[n] * met[k, n]
                    b += weighted[n] * met[k + 1, n]
                    c += weighted[n] * met[k + 2, n]
                    d += weighted[n] * met[k + 3, n]
                system[row, k], system[row, k + 1], system[row, k + 2], system[row, k + 3] = a, b, c, d
            for k in range(row + 1):
                system[k, row] = system[row, k] = system[row, k] + prior_precision[row, k]
            for k in range(WIDTH):
                slope += prior_means[person, k] * prior_precision[row, k]
            system[row, row] += blur
            system[WIDTH, row] = slope
            own[person, WIDTH + row] = one / (prior_precision[row, row] + blur + evidence)
        _solve(system, factors, len(prior_precision))
        for k in range(WIDTH):
            own[person, k] = factors[WIDTH, k]


@compiled
def _solve(system: Floats, factors: Floats, width: int) -> None:
    """By LDLᵀ, into the last row of `factors`. At this size a call to LAPACK costs more than the work."""
    for pivot in range(WIDTH):
        inverse = np.float32(1) / system[pivot, pivot]
        for row in range(pivot + 1, WIDTH + 1):
            factor = factors[row, pivot] = system[row, pivot] * inverse
            for k in range(width):
                system[row, k] -= factor * system[pivot, k]
    for row in range(WIDTH - 1, 0, -1):
        for k in range(row):
            factors[WIDTH, k] -= factors[row, k] * factors[WIDTH, row]
