"""A table of people's vectors.

vectors:{<name>}   hash of profile id to little-endian 32-bit floats

A table expires until it is sealed, so a load that dies leaves nothing behind, and a partial copy is never used.
"""

import secrets
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray
from redis import Redis

UNSEALED_LIFETIME = timedelta(days=1)
BYTES_PER_CALL = 2**20
FLOAT = np.dtype("<f4")

Matrix = NDArray[np.float32]


class VectorTable:
    def __init__(self, client: Redis, dimensions: int, name: str = "") -> None:
        """Without a name, a new and empty table."""
        self.client: Any = client
        self.dimensions = dimensions
        self.name = name or secrets.token_hex(8)
        self._key = _key(self.name)
        self._size = dimensions * FLOAT.itemsize
        self._per_call = min(2000, BYTES_PER_CALL // self._size)

    def write(self, ids: Sequence[int], vectors: NDArray[Any]) -> None:
        packed = np.ascontiguousarray(vectors, FLOAT).view(f"V{self._size}").ravel()
        for start in range(0, len(ids), self._per_call):
            some = slice(start, start + self._per_call)
            pipeline = self.client.pipeline(transaction=False)
            pipeline.hset(self._key, mapping=dict(zip(ids[some], packed[some].tolist(), strict=True)))
            pipeline.expire(self._key, UNSEALED_LIFETIME)
            pipeline.execute()

    def seal(self, rows: int) -> bool:
        """Keep the table for good, provided that Redis still has all its rows."""
        return bool(self.client.hlen(self._key) == rows and self.client.persist(self._key))

    def is_sealed(self) -> bool:
        return bool(self.client.ttl(self._key) == -1)

    def read(self, ids: Sequence[int]) -> tuple[Matrix, NDArray[np.bool_]]:
        """A read-only line for each person, of zeros if they have no vector, and which of them have one."""
        found: list[bytes | None] = []
        for start in range(0, len(ids), self._per_call):
            found += self.client.execute_command("HMGET", self._key, *ids[start : start + self._per_call])
        known = np.fromiter(map(bool, found), np.bool_, len(found))
        zeros = bytes(self._size)
        packed = b"".join([vector or zeros for vector in found])
        return np.frombuffer(packed, FLOAT).reshape(-1, self.dimensions), known

    def remove(self, person: int) -> None:
        self.client.hdel(self._key, person)

    def drop(self) -> None:
        self.client.unlink(self._key)


def table_names(client: Redis) -> list[str]:
    """It scans the whole keyspace."""
    return [key.decode().partition("{")[2][:-1] for key in client.scan_iter(_key("*"), count=1000)]


def _key(name: str) -> str:
    return f"vectors:{{{name}}}"
