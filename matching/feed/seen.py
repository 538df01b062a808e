"""A bloom filter of the people that someone has seen. It never forgets one, and wrongly claims under 0.5% of others.

seen:{<person>}   a 32-bit count, then the bits
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mmh3
import numpy as np
from numpy.typing import ArrayLike, NDArray
from redis import Redis

from cmb.redis import deferred
from cmb.redis.scripts import Script, execute

HASHES = 7
# The fullest that a filter gets: 0.4% false positives. At twice the size it spends under 3 bytes a person.
BITS_PER_PERSON = 11.5
# Doubling from here, less Redis's string header, fills the allocator's size classes exactly.
SMALLEST_BYTES = 448
STRING_HEADER_BYTES = 16
COUNT_BYTES = 4
IDLE_SECONDS = 30 * 86_400
ADDS_PER_SCRIPT = 500

_add = Script(Path(__file__).with_name("seen_add.lua"))
_ROUNDS = np.arange(HASHES, dtype=np.int64)[:, None]


@dataclass(frozen=True)
class Bloom:
    """A copy of a filter, for checking many people without Redis."""

    packed: bytes

    @classmethod
    def of(cls, ids: Sequence[int]) -> Bloom:
        allocation = SMALLEST_BYTES
        while _overfull(len(ids), size := (allocation - STRING_HEADER_BYTES - COUNT_BYTES) * 8):
            allocation *= 2
        bits = np.zeros(size, dtype=np.bool_)
        bits[_positions(ids, size)] = True
        return cls(len(ids).to_bytes(COUNT_BYTES) + np.packbits(bits).tobytes())

    @property
    def count(self) -> int:
        return int.from_bytes(self.packed[:COUNT_BYTES])

    @property
    def size(self) -> int:
        return (len(self.packed) - COUNT_BYTES) * 8

    @property
    def fill(self) -> float:
        """Above 1, it should be rebuilt larger."""
        return self.count * BITS_PER_PERSON / self.size

    def contains(self, ids: ArrayLike) -> NDArray[np.bool_]:
        positions = _positions(ids, self.size)
        octets = np.frombuffer(self.packed, np.uint8, offset=COUNT_BYTES)
        return np.asarray((octets[positions >> 3] & (128 >> (positions & 7))).all(axis=0))


class SeenFilter:
    def __init__(self, client: Redis, person: int) -> None:
        self.client: Any = client
        self.key = f"seen:{{{person}}}"

    def read(self) -> Bloom | None:
        """None means unknown, not that nobody was seen."""
        packed = execute(self.client, "GETEX", self.key, "EX", IDLE_SECONDS)
        return Bloom(packed) if packed else None

    def replace(self, ids: Sequence[int]) -> Bloom:
        """Swap in a filter of these people, sized for them."""
        bloom = Bloom.of(ids)
        execute(self.client, "SET", self.key, bloom.packed, "EX", IDLE_SECONDS)
        return bloom

    def add(self, ids: Sequence[int]) -> bool:
        """Add people if the filter exists, and say whether it has outgrown its size."""
        full: list[bool] = []
        self.add_soon(ids, when_full=lambda: full.append(True))
        return bool(full)

    def add_soon(self, ids: Sequence[int], *, when_full: Callable[[], object]) -> None:
        """`add`, as calls that can be deferred."""

        def check(reply: tuple[int, int] | None) -> None:
            if reply and _overfull(*reply):
                when_full()

        hashes, step = _hashes(ids).ravel().tolist(), 2 * ADDS_PER_SCRIPT
        for start in range(0, len(hashes), step):
            then = check if start + step >= len(hashes) else None
            deferred.call(self.client, _add, [self.key], [HASHES, *hashes[start : start + step]], then)

    def forget(self) -> None:
        self.client.unlink(self.key)


def _overfull(count: int, size: int) -> bool:
    return count * BITS_PER_PERSON > size


def _hashes(ids: ArrayLike) -> NDArray[np.int64]:
    """Per id, the first two little-endian 32-bit words of MurmurHash3 x64 128 of its four little-endian bytes."""
    digests = b"".join(map(mmh3.mmh3_x64_128_digest, np.asarray(ids, dtype="<u4").view("V4").tolist()))
    return np.frombuffer(digests, "<u4").reshape(-1, 4)[:, :2].astype(np.int64)


def _positions(ids: ArrayLike, size: int) -> NDArray[np.int64]:
    first, step = _hashes(ids).T
    # The cube keeps the positions apart when the step shares a large factor with the size.
    return np.asarray((first + _ROUNDS * step + _ROUNDS**3) % size)
