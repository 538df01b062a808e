import numpy as np
import pytest

from matching.learning.numeric import pools
from matching.learning.numeric.balance import attraction, balance
from matching.learning.numeric.choices import Choices
from matching.learning.numeric.evaluation import auc
from matching.learning.numeric.tastes import chance, fit
from matching.people import grid
from matching.people.preferences import TRAITS, suit_each_other, today


def lifts(worth, beta=1.0):
    """For a square matrix of p + q, with minus infinity where two people cannot match."""
    people = len(worth)
    partners = np.tile(np.arange(people, dtype=np.int32), (people, 1))
    return balance(partners, attraction(worth.astype(np.float32), beta), beta)


def expected_matches(p, q, scores):
    """Each applies with p / rank. Each employer goes through its applicants by q, accepting with q / position."""
    applies = p / (np.argsort(np.argsort(-scores, axis=1), axis=1) + 1)
    positions, total = np.arange(1, len(p) + 1), 0.0
    ahead = np.zeros(p.shape)  # Per employer, the distribution of how many better applicants it has.
    ahead[0] = 1
    employers = np.arange(p.shape[1])
    for applicants in np.argsort(-q, axis=0):
        chances = applies[applicants, employers]
        total += (chances * q[applicants, employers] * (ahead / positions[:, None]).sum(axis=0)).sum()
        ahead = ahead * (1 - chances) + np.roll(ahead, 1, axis=0) * chances
    return total


def test_the_papers_market():
    results = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        p = 0.5 * np.linspace(1, 0, 100) + 0.5 * rng.random((150, 100))
        q = 0.5 * np.linspace(1, 0, 150)[:, None] + 0.5 * rng.random((150, 100))
        worth = np.full((250, 250), -np.inf)
        worth[:150, 150:], worth[150:, :150] = p + q, (p + q).T
        results.append([expected_matches(p, q, scores) for scores in (p, p * q, p + q + lifts(worth)[150:])])
    assert np.mean(results, axis=0) == pytest.approx([106, 130, 152], abs=2)


@pytest.mark.parametrize("share_who_suit", [1, 0.3])
def test_in_one_mixed_pool_everyones_attention_adds_up_to_one(share_who_suit):
    rng = np.random.default_rng(0)
    p, suit = rng.random((80, 80)) * rng.random(80), np.triu(rng.random((80, 80)) < share_who_suit, 1)
    suit[0] = False
    worth = np.where(suit | suit.T, p + p.T, -np.inf)
    free = np.exp(lifts(worth, 0.5))
    assert free**2 + free * (np.exp(worth) @ free) == pytest.approx(np.ones(80), abs=0.01)


def random_people(rng, count, latitude, longitude, spread):
    people = np.zeros(count, TRAITS)
    people["id"] = rng.permutation(count) + 1
    latitudes = (latitude + rng.normal(size=count) * spread).clip(-90, 90)
    people["cell"] = grid.cell_at(latitudes, (longitude + rng.normal(size=count) * spread + 180) % 360 - 180)
    people["born"] = today() - rng.integers(18, 60, count) * 10_000 + rng.integers(-1, 2, count)
    people["gender"], people["seeks"] = rng.choice([1, 2, 4], count), rng.integers(1, 8, count)
    people["min_age"], people["max_age"] = rng.integers(18, 35, count), rng.integers(35, 70, count)
    people["max_distance_km"] = rng.choice([1, 10, 50, 20_040], count)
    return people


@pytest.mark.thorough
@pytest.mark.parametrize("place", [(40.7, -74, 0.2), (0, 180, 0.2), (89.9, 0, 0.3), (10, 10, 0), (0, 0, 50)])
def test_pools_equal_brute_force(place):
    rng = np.random.default_rng(0)
    people = random_people(rng, 1100, *place)
    town = pools.Town(people)
    people = np.sort(people, order="id")[town.ids - 1]
    viewers, candidates = rng.integers(1100, size=(2, 20_000), dtype=np.int32)
    closed = Choices(viewers, candidates, viewers > 0).by_viewer(1100)
    expected = suit_each_other(*np.broadcast_arrays(people[:, None], people[None, :]))
    expected[viewers, candidates] = False
    for size in (2000, 20):
        lines = [line for tile in town.tiles for line in town.pools(tile, size, closed)]
        for line, suits in zip(lines, expected, strict=True):
            found = set(line.tolist()) - {pools.NOBODY}
            assert len(found) == min(size, suits.sum())
            assert suits[list(found)].all()


def test_fitting_recovers_hidden_tastes_nearly_as_well_as_knowing_them():
    rng = np.random.default_rng(0)
    taste, appeal = rng.normal(size=(2, 400, 3))
    viewers, candidates = rng.integers(400, size=(2, 45_000), dtype=np.int32)
    logits = (taste[viewers] * appeal[candidates]).sum(axis=1) + rng.normal(size=400)[candidates] - 1
    choices = Choices(viewers, candidates, rng.random(len(logits)) < chance(logits))
    held = choices[:5000]
    learned = fit(choices[5000:], 400).logits(held.viewers, held.candidates)
    assert auc(learned, held.liked) > auc(logits[:5000], held.liked) - 0.04


@pytest.mark.thorough
@pytest.mark.parametrize("liked", [True, False])
def test_fitting_stays_finite_when_everyone_decides_alike(liked):
    viewers = np.zeros(5000, np.int32)
    tastes = fit(Choices(viewers, np.arange(1, 5001, dtype=np.int32), np.full(5000, liked)), 5002)
    assert np.isfinite(tastes.taste).all()
    assert ((tastes.logits(viewers[:1], np.array([5001])) > 0) == liked).all()
