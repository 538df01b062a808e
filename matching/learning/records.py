"""What the trained ranker knows besides tastes: who is in demand, who still answers, and what mutual friends add."""

from datetime import timedelta

import numpy as np
from django.db.models import Count
from django.utils import timezone

from matching.contacts.models import ContactList
from matching.contacts.mutual import mutual_friends
from matching.decisions.models import Decision
from matching.learning.market import Market
from matching.learning.numeric.balance import attraction, balance
from matching.learning.numeric.choices import Choices
from matching.learning.numeric.compiled import in_threads
from matching.learning.numeric.newton import Floats
from matching.learning.numeric.pools import NOBODY
from matching.learning.numeric.rankers import LIFT, PRESENCE, RECEIVED, RECORD, MutualRanker
from matching.learning.numeric.tastes import APPEAL, TASTE, Tastes, chance
from matching.learning.rankers import POOL
from matching.people.models import Profile, Status

BETA = 0.05
# All of 2β·ln B would show everyone equally often. Half of it made more matches in simulated markets.
SPREAD = 0.5
# Of each pool, to estimate the demand for its owner. Each takes 8 bytes, so a large service samples fewer.
MOST_PARTNERS, FEWEST_PARTNERS, ALL_PARTNERS = 128, 32, 100_000_000
# A score loses BACKLOG_COST·ln(1 + unanswered likes / LIKES_PER_VISIT). Both were tuned in simulated markets.
BACKLOG_COST, LIKES_PER_VISIT = 0.15, 5
BACKLOG_PERIOD = timedelta(days=30)
PRESENCE_HALF_LIFE_DAYS = 14
LEAST_PRESENCE = 0.05
# The log-odds that each unit of ln(1 + mutual friends) adds, until decisions show otherwise, and the doubt about it.
FRIEND_WEIGHT, FRIEND_WEIGHT_VARIANCE = 0.25, 0.25**2
DECISIONS_FOR_FRIEND_WEIGHT = 5000


def make_records(market: Market, tastes: Tastes) -> tuple[Floats, Floats]:
    """A record for each of `market.ids`, and the one that stands in for a newcomer."""
    ids, active = market.ids, len(market.town.ids)
    records = np.zeros((len(ids), RECORD), np.float32)
    records[:, TASTE], records[:, APPEAL] = tastes.taste[ids], tastes.appeal[ids]
    records[:, PRESENCE] = _presence(market.size)[ids]
    records[:, RECEIVED] = np.bincount(market.choices.candidates, minlength=market.size)[ids]
    records[:active, LIFT] = _lifts(market, MutualRanker(records))
    newcomer = np.zeros(RECORD, np.float32)
    newcomer[:LIFT], newcomer[PRESENCE] = tastes.prior.mean, 1
    newcomer[LIFT] = records[active:, LIFT] = np.median(records[:active, LIFT])
    records[:, LIFT] -= BACKLOG_COST * np.log1p(_backlogs(market.size)[ids] / LIKES_PER_VISIT)
    return records, newcomer


def learn_friend_weight(held: Choices, logits: Floats) -> float:
    """By logistic regression on what tastes leave unexplained in held-out decisions."""
    with_contacts = np.fromiter(ContactList.objects.values_list("pk", flat=True), np.int32)
    usable = np.flatnonzero(np.isin(held.viewers, with_contacts) & np.isin(held.candidates, with_contacts))
    usable = usable[:: len(usable) // DECISIONS_FOR_FRIEND_WEIGHT + 1]
    pairs = zip(held.viewers[usable].tolist(), held.candidates[usable].tolist(), strict=True)
    friends = np.log1p([mutual_friends(viewer, [candidate])[0] for viewer, candidate in pairs])
    weight = FRIEND_WEIGHT
    for _ in range(30):
        slope = friends @ (held.liked[usable] - chance(logits[usable] + weight * friends))
        slope -= (weight - FRIEND_WEIGHT) / FRIEND_WEIGHT_VARIANCE
        weight += float(slope / (friends @ friends / 4 + 1 / FRIEND_WEIGHT_VARIANCE))
    return weight


def _lifts(market: Market, ranker: MutualRanker) -> Floats:
    town, closed = market.town, market.closed
    width = min(MOST_PARTNERS, max(FEWEST_PARTNERS, ALL_PARTNERS // len(town.ids)))
    partners, kernel = np.zeros((len(town.ids), width), np.int32), np.zeros((len(town.ids), width), np.float32)

    def sample(tile: int) -> None:
        rows, pools = town.rows_of(tile), town.pools(tile, POOL, closed)
        stands_for = np.maximum(1, (pools != NOBODY).sum(axis=1, keepdims=True) / width)
        offsets = np.random.default_rng(tile).random((len(pools), 1))
        columns = ((np.arange(min(width, pools.shape[1])) + offsets) * stands_for).astype(np.int64)
        some = np.take_along_axis(pools, columns, axis=1)
        partners[rows, : some.shape[1]] = some
        kernel[rows, : some.shape[1]] = attraction(ranker.worth(rows, some), BETA) * stands_for * (some != NOBODY)

    list(in_threads(sample, town.tiles))
    return np.float32(SPREAD) * balance(partners, kernel, BETA)


def _backlogs(size: int) -> Floats:
    """How many recent likes each person has yet to answer. One more would wait with them, or push one back.

    Only likes that a feed can bring count, so a spammer's sink nobody once it is held or banned.
    """
    likes = Decision.objects.filter(awaiting=True, at__gt=timezone.now() - BACKLOG_PERIOD, candidate__lt=size)
    counted = likes.filter(viewer__status=Status.ACTIVE, viewer__held=False).values_list("candidate")
    people, counts = np.fromiter(counted.annotate(likes=Count("*")), (np.int64, 2)).T
    return np.bincount(people, counts, size).astype(np.float32)


def _presence(size: int) -> Floats:
    """It halves for each fortnight by which someone's last visit is older than the typical member's."""
    presence = np.ones(size, np.float32)
    visited = Profile.objects.filter(status=Status.ACTIVE, pk__lt=size).values_list("pk", "last_active")
    rows = ((person, moment.timestamp() / 86400) for person, moment in visited.iterator(10_000) if moment)
    people, days = np.fromiter(rows, (np.float64, 2)).T
    if len(days):
        presence[people.astype(np.int64)] = 0.5 ** (np.maximum(0, np.median(days) - days) / PRESENCE_HALF_LIFE_DAYS)
    return presence.clip(min=LEAST_PRESENCE)
