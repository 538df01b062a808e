"""The inner loop of training: one step of Bayesian logistic regression for each person."""

import math

import numpy as np
from numpy.typing import NDArray

from matching.learning.numeric.choices import Flags, Rows
from matching.learning.numeric.compiled import compiled
from matching.learning.numeric.simd import WIDTH, load, repeat, store, total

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
    sums = np.empty((2, WIDTH), np.float32)
    most = np.max(starts[first + 1 : last + 1] - starts[first:last])
    met = np.empty((most, 2 * WIDTH), np.float32)
    logits, flattens = np.empty(most, np.float32), np.empty(most, np.float32)
    one = np.float32(1)
    for person in range(first, last):
        start, count = starts[person], starts[person + 1] - starts[person]
        my_mean, my_variance = load(own, person, 0), load(own, person, WIDTH)
        # A short first loop lets the processor wait for many rows at once.
        for n in range(count):
            store(met, n, 0, load(fixed, others[start + n], 0))
            store(met, n, WIDTH, load(fixed, others[start + n], WIDTH))
        for n in range(count):
            mean, variance = load(met, n, 0), load(met, n, WIDTH)
            logits[n] = total(my_mean * mean)
            doubt = total(my_mean * my_mean * variance + my_variance * (mean * mean + variance))
            # MacKay's approximation: doubt about the logit flattens the curve.
            flattens[n] = one / np.sqrt(one + np.float32(math.pi / 8) * doubt)
        slope = blur = evidence = repeat(0)
        for row in range(WIDTH):
            store(system, row, 0, load(prior_precision, row, 0))
            slope = slope + repeat(prior_means[person, row]) * load(prior_precision, row, 0)
        for n in range(count):
            chance = one / (one + np.exp(-flattens[n] * logits[n]))
            weight = flattens[n] * chance * (one - chance)
            safe_weight = max(weight, flattens[n] * np.float32(LEAST_CURVATURE))
            mean = load(met, n, 0)
            slope = slope + repeat(np.float32(liked[start + n]) - chance + safe_weight * logits[n]) * mean
            blur = blur + repeat(weight) * load(met, n, WIDTH)
            evidence = evidence + repeat(weight) * mean * mean
            weighted = repeat(safe_weight) * mean
            for row in range(WIDTH):
                store(system, row, 0, load(system, row, 0) + repeat(met[n, row]) * weighted)
        store(system, WIDTH, 0, slope)
        store(sums, 0, 0, blur)
        store(sums, 1, 0, blur + evidence)
        for k in range(WIDTH):
            system[k, k] += sums[0, k]
            own[person, WIDTH + k] = one / (prior_precision[k, k] + sums[1, k])
        _solve(system, factors)
        store(own, person, 0, load(factors, WIDTH, 0))


@compiled
def _solve(system: Floats, factors: Floats) -> None:
    """By LDLᵀ, into the last row of `factors`. At this size a call to LAPACK costs more than the work."""
    for pivot in range(WIDTH):
        inverse, pivot_row = np.float32(1) / system[pivot, pivot], load(system, pivot, 0)
        for row in range(pivot + 1, WIDTH + 1):
            factors[row, pivot] = system[row, pivot] * inverse
            store(system, row, 0, load(system, row, 0) - repeat(factors[row, pivot]) * pivot_row)
    for row in range(WIDTH - 1, 0, -1):
        for k in range(row):
            factors[WIDTH, k] -= factors[row, k] * factors[WIDTH, row]
