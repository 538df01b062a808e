"""Seeded chi-square tests of picks and draws, and of the same with a planted off-by-one, which must fail."""

import random
from collections import Counter
from collections.abc import Iterator

import numpy as np
from scipy.stats import chisquare

from benchmarks.figures import Figure
from crdt import get_store
from raffles.draw.order import draw_lines, seed_of, stream
from raffles.tickets.sets import TicketSets

# Two entries of each weight, so that a fault within a set shows as well as one between sets.
WEIGHTS = np.repeat([1, 2, 3, 5, 10, 25], 2)
TOTAL = int(WEIGHTS.sum())
TRIALS = 20_000
SIGNIFICANCE = 0.001


def _p_value(seen: Counter[int], chances: np.ndarray) -> float:
    return float(chisquare([seen[line] for line in range(len(WEIGHTS))], chances * TRIALS).pvalue)


def _off_by_one(ticket: int) -> int:
    """What `<=` in place of `<` does: the first entry gains a ticket, and the last loses one."""
    return max(ticket - 1, 0)


def picks(*, planted: bool = False) -> float:
    sets, chance = TicketSets(get_store(), 0, sorted(set(WEIGHTS.tolist()))), random.Random(1)
    sets.write((str(line), weight, line, True) for line, weight in enumerate(WEIGHTS.tolist()))
    picked = sets.pick(TRIALS, (lambda bound: _off_by_one(chance.randrange(bound))) if planted else chance.randrange)
    return _p_value(Counter(map(int, picked)), WEIGHTS / TOTAL)


def draws(*, planted: bool = False) -> float:
    """The lower p-value of the first place and the second, which is drawn from those who are left."""
    orders = []
    for trial in range(TRIALS):
        numbers = stream(seed_of("", str(trial)))
        if planted:
            numbers = (_off_by_one(number % TOTAL) for number in [next(numbers)])
        orders.append(draw_lines(WEIGHTS, 1 if planted else 2, numbers))
    first = WEIGHTS / TOTAL
    passed_over = first / (TOTAL - WEIGHTS)
    second = WEIGHTS * (passed_over.sum() - passed_over)
    places = zip(zip(*orders, strict=True), (first, second), strict=False)
    return min(_p_value(Counter(lines), chances) for lines, chances in places)


def figures() -> Iterator[Figure]:
    for test in (picks, draws):
        yield Figure.at_least(f"Chi-square of {test.__name__}", "p", test(), SIGNIFICANCE)
        yield Figure.at_most(
            f"Chi-square of {test.__name__}, with an off-by-one", "p", test(planted=True), SIGNIFICANCE
        )
