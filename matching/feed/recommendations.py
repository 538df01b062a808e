"""Each model's ranked list for each person, as sorted sets.

    rec:{<person>}:<model>:<part>   128 candidates, scored by their rank within the part

Up to 128 small integers fit Redis's compact encoding, at a sixth of the memory of one large set with float scores.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from redis import Redis

from cmb.redis.keys import delete_matching
from cmb.redis.scripts import Call, Script
from cmb.redis.shards import run_each

PART = 128
LONGEST_LIST = 10_000
_MOST_PARTS = LONGEST_LIST // PART + 2

Ids = NDArray[np.int64]

_replace = Script(Path(__file__).with_name("recommendations_replace.lua"))
_read = Script(Path(__file__).with_name("recommendations_read.lua"))


class Recommendations:
    def __init__(self, client: Redis, model: int) -> None:
        self.client = client
        self.model = model

    def replace(self, lists: Iterable[tuple[int, Sequence[int]]]) -> None:
        """Set each person's distinct candidates, best first, in one round trip. An empty list removes theirs."""
        parts = {person: _parts(candidates) for person, candidates in lists}
        calls: list[Call] = [(self._keys(person, len(new) + 1), new) for person, new in parts.items()]
        replaced = run_each(self.client, _replace, calls)
        shrunk = [person for person, done in zip(parts, replaced, strict=True) if not done]
        run_each(self.client, _replace, [(self._keys(person, _MOST_PARTS), parts[person]) for person in shrunk])

    def read(self, person: int, depth: int = LONGEST_LIST) -> Ids:
        """The person's best `depth` candidates, in order."""
        packed = _read(self.client, self._keys(person, -(-depth // PART)))
        return np.fromstring(packed, dtype=np.int64, sep=" ")[:depth]

    def owners(self) -> list[int]:
        """Everyone who has a list. It scans the whole keyspace."""
        keys = self.client.scan_iter(f"rec:{{*}}:{self.model}:0", count=1000)
        return sorted({int(key.split(b":")[1][1:-1]) for key in keys})

    def clear(self) -> None:
        delete_matching(self.client, f"rec:{{*}}:{self.model}:*")

    def _keys(self, person: int, count: int) -> list[str]:
        return [f"rec:{{{person}}}:{self.model}:{part}" for part in range(count)]


def models_with_lists(client: Redis) -> set[int]:
    """It scans the whole keyspace."""
    return {int(key.split(b":")[2]) for key in client.scan_iter("rec:{*}:*:0", count=1000)}


def _parts(candidates: Sequence[int]) -> list[str]:
    if len(candidates) > LONGEST_LIST:
        raise ValueError(f"A list holds at most {LONGEST_LIST} candidates, not {len(candidates)}.")
    return [" ".join(map(str, candidates[start : start + PART])) for start in range(0, len(candidates), PART)]
