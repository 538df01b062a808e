"""A table of people's vectors.

vectors:{<name>}   hash of profile id to little-endian 32-bit floats, and the field `sealed` once it is complete

No table expires, since Redis would block while it freed one. A name starts with the time when its table was begun, so
that one which a load abandoned can be told from one that is being written.
"""

import secrets
import time
from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import batched
from typing import Any

import numpy as np
from numpy.typing import NDArray
from redis import Redis

from cmb.redis.scripts import execute

# Each call holds Redis for about a millisecond. A row written costs ten times its usual time while the hash doubles.
BYTES_PER_CALL, ROWS_PER_READ, ROWS_PER_WRITE = 2**19, 2000, 250
FLOAT = np.dtype("<f4")

Matrix = NDArray[np.float32]


class VectorTable:
    def __init__(self, client: Redis, dimensions: int, name: str = "") -> None:
        """Without a name, a new and empty table."""
        self.client: Any = client
        self.dimensions = dimensions
        self.name = name or f"{int(time.time()):08x}{secrets.token_hex(4)}"
        self._key = _key(self.name)
        self._size = dimensions * FLOAT.itemsize
        self._per_read = max(1, min(ROWS_PER_READ, BYTES_PER_CALL // self._size))
        self._per_write = min(ROWS_PER_WRITE, self._per_read)

    def write(self, ids: Sequence[int], vectors: NDArray[Any]) -> None:
        for start in range(0, len(ids), self._per_write):
            some = slice(start, start + self._per_write)
            self.write_packed(self.pack(ids[some], vectors[some]))

    def pack(self, ids: Sequence[int], vectors: NDArray[Any]) -> list[tuple[int, bytes]]:
        packed = np.ascontiguousarray(vectors, FLOAT).view(f"V{self._size}").ravel()
        return list(zip(ids, packed.tolist(), strict=True))

    def write_packed(self, rows: Sequence[tuple[int, bytes]]) -> None:
        for start in range(0, len(rows), self._per_write):
            self.client.hset(self._key, mapping=dict(rows[start : start + self._per_write]))

    def scan_packed(self) -> Iterator[list[tuple[int, bytes]]]:
        for rows in batched(self.client.hscan_iter(self._key, count=self._per_read), self._per_read, strict=False):
            yield [(int(person), vector) for person, vector in rows if person != b"sealed"]

    def seal(self, rows: int) -> bool:
        """Mark the table as complete, provided that Redis still has all its rows."""
        return bool(self.client.hlen(self._key) == rows and self.client.hset(self._key, "sealed", 1))

    def is_sealed(self) -> bool:
        return bool(self.client.hexists(self._key, "sealed"))

    def read(self, ids: Sequence[int]) -> tuple[Matrix, NDArray[np.bool_]]:
        """A line for each person, of zeros if they have no vector, and which of them have one."""
        packed, known, zeros = bytearray(), bytearray(), bytes(self._size)
        for start in range(0, len(ids), self._per_read):
            found = execute(self.client, "HMGET", self._key, *ids[start : start + self._per_read])
            known.extend(map(bool, found))
            packed += b"".join([vector or zeros for vector in found])
        return np.frombuffer(packed, FLOAT).reshape(-1, self.dimensions), np.frombuffer(known, np.bool_)

    def remove(self, person: int) -> None:
        self.client.hdel(self._key, person)

    def drop(self) -> None:
        self.client.unlink(self._key)


def table_names(client: Redis) -> list[str]:
    """It scans the whole keyspace."""
    return [key.decode().partition("{")[2][:-1] for key in client.scan_iter(_key("*"), count=1000)]


def age_of(name: str) -> timedelta:
    return timedelta(seconds=time.time() - int(name[:8], 16))


def _key(name: str) -> str:
    return f"vectors:{{{name}}}"
