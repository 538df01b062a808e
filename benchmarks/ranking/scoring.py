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
    seconds = np.empty((REQUESTS, len(ways)))
    for request in range(REQUESTS):
        ids, answers = random.choice(PEOPLE, LIKED + CANDIDATES, replace=False).tolist(), []
        for index, way in enumerate(ways):
            started = time.perf_counter()
            answers.append(way(ids))
            seconds[request, index] = time.perf_counter() - started
        np.testing.assert_allclose(answers[1:], [answers[0]] * 2, atol=1e-5)
    ours, standard, fastest = np.median(seconds, axis=0) * 1000
    yield Figure.cost("Score 1,000 candidates, against JSON by MGET", "ms", ours, standard, times=20)
    yield Figure("Score 1,000 candidates, against JSON by MGET and msgspec", "ms", ours, fastest)
    version.model.delete()
