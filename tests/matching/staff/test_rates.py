import numpy as np
import pytest

from matching.staff.figures.cards import CARD
from matching.staff.figures.rates import Outcomes, gini, wilson


def like_rate(viewers, liked, batches=1):
    cards = np.zeros(len(viewers), CARD)
    cards["viewer"], cards["liked"] = viewers, liked
    outcomes = Outcomes()
    for batch in range(batches):
        outcomes.add(cards[cards["viewer"] % batches == batch])
    return outcomes.summary()["like"]


def test_wilson_and_newcombe_give_the_textbook_values():
    assert wilson(81 / 263, 263)[1:] == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert wilson(56 / 70, 70).minus(wilson(48 / 80, 80))[1:] == pytest.approx((0.0524, 0.3339), abs=1e-4)


def test_intervals_hold_the_true_rate_95_times_in_100_though_people_differ():
    random = np.random.default_rng(1)
    held = held_per_card = 0
    for _ in range(400):
        viewers = np.repeat(np.arange(150), random.integers(1, 80, 150))
        liked = random.random(len(viewers)) < random.beta(0.6, 1.4, 150)[viewers]
        rate, naive = like_rate(viewers, liked, batches=3), wilson(liked.mean(), len(liked))
        held += rate.low <= 0.3 <= rate.high
        held_per_card += naive.low <= 0.3 <= naive.high
    assert 0.92 <= held / 400 <= 0.98
    assert held_per_card / 400 < 0.5


def test_one_person_proves_little():
    rate = like_rate([7] * 1000, [True, False] * 500)
    assert rate.high - rate.low > 0.8


def test_gini_is_half_the_mean_difference_over_the_mean():
    amounts = np.random.default_rng(2).poisson(2, 60)
    assert gini(amounts) == pytest.approx(np.abs(amounts[:, None] - amounts).mean() / (2 * amounts.mean()))
    assert gini(np.array([3, 3, 3], np.uint32)) == 0
    assert gini(np.zeros(4)) is None
