"""Lets later apps write about a new like in the like's own statement, since it is the most frequent write of all."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from cmb.hooks import Registry
from cmb.steps import Step


class LikeWrites(NamedTuple):
    """Steps may use `:viewer` and `:now`, and select from `admired`. Its `id` is who must answer, or else 0."""

    steps: Sequence[Step]
    parameters: Callable[[], Mapping[str, Any]]
    # Gets that member and what `Steps.run` returned. The like may have been committed already.
    afterwards: Callable[[int, Mapping[str, int | None]], None]


LIKE_WRITES: Registry[LikeWrites] = Registry("writes that go with a like")
