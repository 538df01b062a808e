"""Similarity on demand, from a version's vectors. It is the cosine, and 0 for someone who has no vector."""

from collections.abc import Sequence

import numpy as np

from matching.learning.models import Version
from matching.learning.vectors import Matrix
from matching.learning.versions import table_of


def similarity(version: Version, one: int, other: int) -> float:
    return float(similarity_to_liked(version, [one], [other])[0])


def similarity_to_liked(version: Version, liked: Sequence[int], candidates: Sequence[int]) -> Matrix:
    """Each candidate's mean cosine to those of `liked` who have a vector."""
    vectors, known = table_of(version).read([*liked, *candidates])
    if version.kind == Version.Kind.TRAINED:
        vectors = vectors[:, slice(*version.parameters["features"])]
    centre = unit(vectors[: len(liked)]).sum(axis=0) / max(1, int(known[: len(liked)].sum()))
    return np.asarray(vectors[len(liked) :] @ centre / lengths(vectors[len(liked) :]))


def unit(vectors: Matrix) -> Matrix:
    return np.asarray(vectors / lengths(vectors)[:, None])


def lengths(vectors: Matrix) -> Matrix:
    return np.asarray(np.sqrt(np.vecdot(vectors, vectors)).clip(min=1e-30))
