"""Scoring 1,000 candidates by their cosine to those whom a person liked."""

import json
import time
from collections.abc import Callable, Iterator
from typing import Any

import msgspec
import numpy as np

from benchmarks.figures import Figure
from cmb.redis.client import get_bulk_client
from matching.learning import loading, versions
from matching.learning.similarity import similarity_to_liked, unit
from matching.learning.vectors import Matrix, VectorTable

PEOPLE, DIMENSIONS, LIKED, CANDIDATES, REQUESTS = 20_000, 100, 20, 1000, 60


def figures() -> Iterator[Figure]:
    random, client = np.random.default_rng(0), get_bulk_client()
    vectors = random.normal(size=(PEOPLE, DIMENSIONS)).astype(np.float32)
    table = VectorTable(client, DIMENSIONS)
    table.write(range(PEOPLE), vectors)
    versions.seal(table, PEOPLE)
    version = loading.add_version(loading.Destination("scoring"), table, PEOPLE)
    client.mset({f"json:{person}": json.dumps(vector.tolist()) for person, vector in enumerate(vectors)})

    def from_json(decode: Callable[[bytes], Any]) -> Callable[[list[int]], Matrix]:
        def score(ids: list[int]) -> Matrix:
            texts: Any = client.mget([f"json:{one}" for one in ids])
            directions = unit(np.array([decode(text) for text in texts], np.float32))
            return np.asarray(directions[LIKED:] @ directions[:LIKED].mean(axis=0))

        return score

    ways = [
        lambda ids: similarity_to_liked(version, ids[:LIKED], ids[LIKED:]),
        from_json(json.loads),
        from_json(msgspec.json.decode),
    ]
    requests = [random.choice(PEOPLE, LIKED + CANDIDATES, replace=False).tolist() for _ in range(REQUESTS)]
    np.testing.assert_allclose([way(requests[0]) for way in ways[1:]], [ways[0](requests[0])] * 2, atol=1e-5)
    # One way at a time, as a server would run it. Taking turns charges each for the garbage of the one before.
    ours, standard, fastest = (np.median([_milliseconds(way, ids) for ids in requests]) for way in ways)
    yield Figure.cost("Score 1,000 candidates, against JSON by MGET", "ms", ours, standard, times=20)
    yield Figure("Score 1,000 candidates, against JSON by MGET and msgspec", "ms", ours, fastest)
    version.model.delete()


def _milliseconds(score: Callable[[list[int]], Matrix], ids: list[int]) -> float:
    started = time.perf_counter()
    score(ids)
    return (time.perf_counter() - started) * 1000
