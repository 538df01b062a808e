"""Builds a version's ranker for some people, from their vectors in Redis."""

from collections.abc import Container
from typing import Any

import numpy as np

from matching.contacts.mutual import mutual_friends
from matching.learning.models import Version
from matching.learning.numeric.choices import Choices, Rows, hash_to_fraction
from matching.learning.numeric.newton import Floats
from matching.learning.numeric.rankers import MutualRanker, OneWayRanker, Ranker, make_lists, weighted_sums
from matching.learning.numeric.tastes import APPEAL, TASTE, Prior, fit_one
from matching.learning.similarity import lengths
from matching.learning.versions import table_of
from matching.people.preferences import today

# How many of the nearest suitable people are scored for each list.
POOL = 2000


def load_ranker(version: Version, ids: Rows, choices: Choices, *, refit: bool = False) -> Ranker:
    """Row `n` is the person `ids[n]`, in `choices` too. With `refit`, they are all row 0's, whose taste is renewed."""
    if version.kind != Version.Kind.TRAINED:
        return _one_way(version, ids, choices[choices.liked])
    records = read_records(version, ids)
    if refit:
        prior = Prior(np.array(version.parameters["mean"]), np.array(version.parameters["covariance"]))
        records[0, TASTE] = fit_one(prior, records[0, APPEAL], records[choices.candidates, APPEAL], choices.liked)
    return MutualRanker(records, version.parameters["friend_weight"])


def read_records(version: Version, ids: Rows) -> Floats:
    """Of a trained version. Someone who joined since is taken to be average."""
    records, known = table_of(version).read(ids.tolist())
    records[~known] = version.parameters["newcomer"]
    return records


def rank(
    ranker: Ranker, ids: Rows, viewers: Rows, pools: Rows, length: int, with_friends: Container[int]
) -> list[tuple[int, Any]]:
    """Each viewer's id and list of ids. Mutual friends count for those whose id is in `with_friends`."""

    def count_friends(viewer: int, candidates: Rows) -> list[int] | None:
        person = int(ids[viewer])
        return mutual_friends(person, ids[candidates].tolist()) if person in with_friends else None

    luck = hash_to_fraction(ids[viewers], ids[viewers], today())
    lists = make_lists(ranker, viewers, pools, length, luck, count_friends)
    return [(person, ids[rows].tolist()) for person, rows in zip(ids[viewers].tolist(), lists, strict=True)]


def _one_way(version: Version, ids: Rows, likes: Choices) -> OneWayRanker:
    """A viewer wants their user factors, or else people like those they liked, or else people like themselves."""
    offers, known = table_of(version).read(ids.tolist())
    likes, norms = likes[known[likes.candidates]], lengths(offers)
    weights = np.reciprocal(norms[likes.candidates] * np.bincount(likes.viewers)[likes.viewers].astype(np.float32))
    wants = weighted_sums(offers, likes.viewers, likes.candidates, weights)
    if version.kind == Version.Kind.SIMILARITY:
        np.divide(offers, norms[:, None], out=wants, where=~wants.any(axis=1, keepdims=True))
    has_factors = np.zeros(len(ids), np.bool_)
    if version.user_table:
        factors, has_factors = table_of(version, version.user_table).read(ids.tolist())
        np.copyto(wants, factors, where=has_factors[:, None])
    is_new = ~known & (ids > version.parameters["last_profile"])
    return OneWayRanker(wants, offers, np.where(known, norms, 0), ~has_factors, is_new)
