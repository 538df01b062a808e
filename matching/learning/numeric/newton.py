"""The inner loop of training: one step of Bayesian logistic regression for each person."""

import math

import numpy as np
from numpy.typing import NDArray

from matching.learning.numeric.choices import Flags, Rows
from matching.learning.numeric.compiled import compiled

# A constant, so that the loops over a vector compile to a few SIMD instructions.
WIDTH = 16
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
    curvature = np.empty((WIDTH, WIDTH), np.float32)
    slope, blur, evidence = np.empty(WIDTH, np.float32), np.empty(WIDTH, np.float32), np.empty(WIDTH, np.float32)
    most = np.max(starts[first + 1 : last + 1] - starts[first:last])
    met, weights = np.empty((most, 2 * WIDTH), np.float32), np.empty(most, np.float32)
    for person in range(first, last):
        me, start, count = own[person], starts[person], starts[person + 1] - starts[person]
        # Copying first lets the processor wait for many rows at once.
        for n in range(count):
            other = others[start + n]
            for k in range(2 * WIDTH):
                met[n, k] = fixed[other, k]
        slope[:] = 0
        blur[:] = 0
        evidence[:] = 0
        for n in range(count):
            logit = doubt = np.float32(0)
            for k in range(WIDTH):
                logit += me[k] * met[n, k]
                doubt += me[k] * me[k] * met[n, WIDTH + k] + me[WIDTH + k] * (met[n, k] * met[n, k] + met[n, WIDTH + k])
            # MacKay's approximation: doubt about the logit flattens the curve.
            flatten = np.float32(1) / np.sqrt(np.float32(1) + np.float32(math.pi / 8) * doubt)
            chance = np.float32(1) / (np.float32(1) + np.exp(-flatten * logit))
            weight = flatten * chance * (np.float32(1) - chance)
            weights[n] = max(weight, flatten * np.float32(LEAST_CURVATURE))
            target = np.float32(liked[start + n]) - chance + weights[n] * logit
            for k in range(WIDTH):
                slope[k] += target * met[n, k]
                blur[k] += weight * met[n, WIDTH + k]
                evidence[k] += weight * met[n, k] * met[n, k]
        for row in range(WIDTH):
            for k in range(WIDTH):
                curvature[row, k] = prior_precision[row, k]
                slope[row] += prior_precision[row, k] * prior_means[person, k]
            curvature[row, row] += blur[row]
        _add_outer_products(curvature, met, weights, count)
        for k in range(WIDTH):
            me[WIDTH + k] = 1 / (prior_precision[k, k] + blur[k] + evidence[k])
        _solve(curvature, slope)
        for k in range(WIDTH):
            me[k] = slope[k]


@compiled
def _add_outer_products(total: Floats, vectors: Floats, weights: Floats, count: int) -> None:
    for n in range(count):
        for row in range(WIDTH):
            scale = weights[n] * vectors[n, row]
            for k in range(WIDTH):
                total[row, k] += scale * vectors[n, k]


@compiled
def _solve(matrix: Floats, vector: Floats) -> None:
    """In place, for a positive definite matrix. At this size a call to LAPACK costs more than the work."""
    for pivot in range(WIDTH):
        for row in range(pivot + 1, WIDTH):
            scale = matrix[row, pivot] / matrix[pivot, pivot]
            vector[row] -= scale * vector[pivot]
            for k in range(WIDTH):
                matrix[row, k] -= scale * matrix[pivot, k]
    for row in range(WIDTH - 1, -1, -1):
        for k in range(row + 1, WIDTH):
            vector[row] -= matrix[row, k] * vector[k]
        vector[row] /= matrix[row, row]
