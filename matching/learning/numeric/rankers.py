"""Scoring pools of candidates, and making lists of them. People are rows of the ranker's vectors."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from matching.learning.numeric.choices import Flags, Rows
from matching.learning.numeric.compiled import compiled
from matching.learning.numeric.newton import WIDTH, Floats
from matching.learning.numeric.pools import NOBODY
from matching.learning.numeric.tastes import APPEAL, TASTE, chance

# A trained record is a person's taste and appeal, then: a lift that is lowest for those most in demand, how likely they
# are to come back, and on how many decisions their appeal rests.
LIFT, PRESENCE, RECEIVED = range(2 * WIDTH, 2 * WIDTH + 3)
RECORD = 2 * WIDTH + 3
NEW_UNTIL = 10
# About how many lists have a given newcomer near the top, and at which places.
AUDIENCE = 32
WELCOME_PLACES = range(2, 40, 5)

# Takes a viewer and candidates, and counts their mutual friends.
CountFriends = Callable[[int, Rows], list[int] | None]


class Ranker(Protocol):
    is_new: Flags
    friend_weight: float

    def score(self, viewers: Rows, pools: Rows, friends: Floats | None = None) -> Floats:
        """Minus infinity where it has nothing to say. `friends` counts each pair's mutual friends."""


class MutualRanker:
    """For matches: what a pair is worth to both, plus the candidate's lift."""

    def __init__(self, records: Floats, friend_weight: float = 0) -> None:
        self.taste, self.appeal, self.lift, self.presence = (
            np.ascontiguousarray(records[:, part]) for part in (TASTE, APPEAL, LIFT, PRESENCE)
        )
        self.presence = np.sqrt(self.presence)  # It scales q, which `worth` takes the root of.
        self.is_new = records[:, RECEIVED] < NEW_UNTIL
        self.friend_weight = friend_weight

    def worth(self, viewers: Rows, pools: Rows, friends: Floats | None = None) -> Floats:
        """p + q, with each at their geometric mean: a keen like makes up for no refusal."""
        mine, theirs = _dots(self.taste, self.appeal, viewers, pools), _dots(self.appeal, self.taste, viewers, pools)
        if friends is not None:
            boost = np.float32(self.friend_weight) * np.log1p(friends)
            mine, theirs = mine + boost, theirs + boost
        return np.asarray(2 * np.sqrt(chance(mine) * chance(theirs)))

    def score(self, viewers: Rows, pools: Rows, friends: Floats | None = None) -> Floats:
        scores = self.worth(viewers, pools, friends)
        _adjust(scores, pools, self.presence, self.lift)
        return scores


class OneWayRanker:
    """For outside vectors: the dot product of what the viewer wants and the candidate offers, or its cosine."""

    friend_weight = 0.0

    def __init__(self, wants: Floats, offers: Floats, lengths: Floats, by_cosine: Flags, is_new: Flags) -> None:
        """`lengths` are those of `offers`, and 0 for someone who has no vector."""
        self.wants, self.offers, self.by_cosine, self.is_new = wants, offers, by_cosine, is_new
        self._lengths = np.where(lengths > 0, lengths, 1)
        self._unknown = np.where(lengths > 0, 0, -np.inf).astype(np.float32)

    def score(self, viewers: Rows, pools: Rows, friends: Floats | None = None) -> Floats:
        scores = _dots(self.wants, self.offers, viewers, pools)
        by_cosine = self.by_cosine[viewers]
        scores[by_cosine] /= self._lengths[pools[by_cosine]]
        scores += self._unknown[pools]
        scores[(pools == NOBODY) | ~self.wants[viewers].any(axis=1, keepdims=True)] = -np.inf
        return scores


def make_lists(
    ranker: Ranker, viewers: Rows, pools: Rows, length: int, luck: Floats, count_friends: CountFriends
) -> list[Rows]:
    """Each viewer's best candidates, in order. `luck` is a number in [0, 1) per viewer."""
    scores = ranker.score(viewers, pools)
    if pools.shape[1] > length:
        best = np.argpartition(-scores, length, axis=1)[:, :length]
        shortlists, scores = np.take_along_axis(pools, best, 1), np.take_along_axis(scores, best, 1)
    else:
        shortlists = pools
    if ranker.friend_weight:
        friends = np.zeros(shortlists.shape, np.float32)
        for line, viewer in enumerate(viewers.tolist()):
            if counts := count_friends(viewer, shortlists[line]):
                friends[line] = counts
        if friends.any():
            scores = ranker.score(viewers, shortlists, friends)
    ranked = np.take_along_axis(shortlists, np.argsort(-scores, axis=1), 1)
    sizes = (scores > -np.inf).sum(axis=1)
    _welcome(ranked, sizes, pools, ranker.is_new, luck, np.array(WELCOME_PLACES))
    return [line[:size] for line, size in zip(ranked, sizes.tolist(), strict=True)]


@compiled
def weighted_sums(vectors: Floats, viewers: Rows, candidates: Rows, weights: Floats) -> Floats:
    """For each person, the sum of their candidates' vectors, each times its weight."""
    sums = np.zeros(vectors.shape, np.float32)
    for n, weight in enumerate(weights):
        own, vector = sums[viewers[n]], vectors[candidates[n]]
        for k in range(len(own)):
            own[k] += weight * vector[k]
    return sums


@compiled
def _welcome(ranked: Rows, sizes: Any, pools: Rows, is_new: Flags, luck: Floats, places: NDArray[np.int64]) -> None:
    """Move up the newcomers in a random stretch of each pool, so that each gets an audience and none a crowd."""
    for line, pool in enumerate(pools):
        listed, pool_size, welcomed = ranked[line], np.sum(pool != NOBODY), 0
        for offset in range(min(AUDIENCE, pool_size)):
            newcomer = pool[(int(luck[line] * pool_size) + offset) % pool_size]
            if not is_new[newcomer] or not sizes[line] or welcomed == len(places):
                continue
            now = 0
            while now < sizes[line] and listed[now] != newcomer:
                now += 1
            if now == sizes[line]:
                sizes[line] = min(sizes[line] + 1, len(listed))
                now = sizes[line] - 1
                listed[now] = newcomer
            for place in range(now, places[welcomed], -1):
                listed[place], listed[place - 1] = listed[place - 1], newcomer
            welcomed += 1


@compiled
def _dots(left: Floats, right: Floats, viewers: Rows, pools: Rows) -> Floats:
    dots = np.zeros(pools.shape, np.float32)
    for line, viewer in enumerate(viewers):
        for n in range(pools.shape[1]):
            other = pools[line, n]
            if other == NOBODY:
                continue
            dot = np.float32(0)
            for k in range(left.shape[1]):
                # Unsigned indices need no check for counting from the end.
                dot += left[np.uint32(viewer), k] * right[np.uint32(other), k]
            dots[line, n] = dot
    return dots


@compiled
def _adjust(scores: Floats, pools: Rows, scale: Floats, lift: Floats) -> None:
    for line in range(pools.shape[0]):
        for n in range(pools.shape[1]):
            other = pools[line, n]
            scores[line, n] = -np.inf if other == NOBODY else scores[line, n] * scale[other] + lift[other]
