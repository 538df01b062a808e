"""What later apps add to the statement that records likes, which are the most frequent write of all."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from cmb.errors import DomainError
from cmb.hooks import Registry
from cmb.steps import Results, Step

UNKNOWN_ROOM = -(2**31)


class LikeWrites(NamedTuple):
    """Steps may use `:viewer` and `:now`, and select `id` from two tables, in its order if they lock rows.

    `admired` has those who must now answer a like, each with a `fresh_id` to use as a new row's public id.
    `matching` has everyone in the matches that this transaction is about to make.
    """

    steps: Sequence[Step]
    parameters: Callable[[], Mapping[str, Any]]
    # Gets the admired and each step's rows. The likes may have been committed already.
    afterwards: Callable[[Sequence[int], Results], None]


class LikeLimit(NamedTuple):
    """A limit on new likes. It is read under the member's lock, so it holds however many requests they send at once."""

    # How many more the member `v` may send at `:now`: NULL for any number, or UNKNOWN_ROOM. Below 0 is 0.
    room_sql: str
    refusal: Callable[[int], DomainError]
    parameters: Callable[[], Mapping[str, Any]] = dict
    # Gets the member after an UNKNOWN_ROOM, and makes it known.
    prepare: Callable[[int], object] | None = None
    spares_answers: bool = True


LIKE_WRITES: Registry[LikeWrites] = Registry("writes that go with a like")
