"""Transferable-utility matching (Tomita et al., 2023), which spreads attention with one number per person.

The paper has two sides, with numbers A and B. Here everyone is on one side and K is symmetric, which is the same
thing for two genders that seek each other, and also covers every other pool.
"""

import numpy as np
from numpy.typing import NDArray

from matching.learning.numeric.choices import Rows
from matching.learning.numeric.compiled import compiled
from matching.learning.numeric.newton import Floats

MOST_ROUNDS = 200
TOLERANCE = 1e-3


def attraction(worth: Floats, beta: float) -> Floats:
    """The paper's K, where `worth` is p + q."""
    return np.asarray(np.exp(worth / np.float32(2 * beta)))


def balance(partners: Rows, kernel: Floats, beta: float) -> Floats:
    """Each person's 2β·ln B, which is lowest for those most in demand.

    Line `n` of `partners` is the people whom `n` could match, and `kernel` is their `attraction`, or 0 for padding.
    """
    free = np.ones(len(partners))
    for _ in range(MOST_ROUNDS):
        s = _multiply(partners, kernel, free) / 2
        # √(1+s²) - s, in a form that keeps its digits. Going only half way stops the two sides from seesawing.
        change = np.sqrt(1 / (np.sqrt(1 + s * s) + s) / free)
        free *= change
        if np.abs(change - 1).max() < TOLERANCE:
            break
    return np.asarray(2 * beta * np.log(free), np.float32)


@compiled
def _multiply(partners: Rows, kernel: Floats, vector: NDArray[np.float64]) -> NDArray[np.float64]:
    product = np.empty(len(partners))
    for line in range(len(partners)):
        total = 0.0
        for n in range(partners.shape[1]):
            total += kernel[line, n] * vector[partners[line, n]]
        product[line] = total
    return product
