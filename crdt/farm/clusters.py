"""A cluster holds one copy of every key. It knows where a key lives and what its two sorted sets are called."""

from binascii import crc_hqx
from collections.abc import Callable, Iterable
from dataclasses import replace
from time import monotonic
from typing import Any

from crdt.wire.endpoints import Endpoint

LIVE = b"+"
TOMBSTONES = b"-"
_SLOTS = 16384
_MAP_SECONDS = 1.0  # between two readings of the slots


class Cluster:
    """Roshi's layout: key K is the sorted sets `K+` and `K-`, on shard hash(K) mod M."""

    def __init__(self, shards: list[Endpoint], prefix: bytes, hash_key: Callable[[bytes], int]) -> None:
        self.shards = shards
        self.layout = len(shards)  # clusters of one layout take the very same commands
        self.head, self.tail = prefix, b""
        self._hash_key = hash_key

    def names(self, keys: Iterable[bytes], sign: bytes) -> list[bytes]:
        head, tail = self.head, self.tail + sign
        return [head + key + tail for key in keys]

    def both_names(self, keys: list[bytes]) -> list[bytes]:
        return self.names(keys, LIVE) + self.names(keys, TOMBSTONES)

    def key_of(self, name: bytes) -> bytes:
        return name[len(self.head) : -len(self.tail) - 1]

    def place(self, keys: list[bytes]) -> Iterable[tuple[int, list[bytes]]]:
        """Groups the keys that one command may hold, under the place to give to `endpoint`."""
        if self.layout == 1:
            return ((0, keys),)
        groups: dict[int, list[bytes]] = {}
        for key in keys:
            groups.setdefault(self._place_of(key), []).append(key)
        return groups.items()

    def endpoint(self, place: int) -> Endpoint:
        return self.shards[place]

    def _place_of(self, key: bytes) -> int:
        return self._hash_key(self.head + key) % self.layout


class RedisCluster(Cluster):
    """Key K is `{:K}+` and `{:K}-`; the colon keeps the hash tag from being empty."""

    def __init__(self, seeds: list[Endpoint], prefix: bytes, hash_key: Callable[[bytes], int]) -> None:
        super().__init__(list(seeds), prefix, hash_key)
        self.layout = 0
        self.head, self.tail = prefix + b"{:", b"}"
        self._owners: dict[int, Endpoint] = {}
        self._mapped_at = -_MAP_SECONDS
        self._doubted = True

    def claim_mapping(self) -> bool:
        """Whether the caller should now read the slots."""
        if not self._doubted or monotonic() - self._mapped_at < _MAP_SECONDS:
            return False
        self._doubted, self._mapped_at = False, monotonic()
        return True

    def map_slots(self, slots: Any, told_by: Endpoint) -> None:
        """Takes the reply to CLUSTER SLOTS. Replicas are noted too: one may be all that is left to ask."""
        owners: dict[int, Endpoint] = {}
        try:
            for first, last, *servers in slots:
                nodes = [self.node((host or b"").decode(), int(port), told_by) for host, port, *_ in servers]
                owners |= dict.fromkeys(range(_SLOTS)[first : last + 1], nodes[0])
        except TypeError, ValueError, AttributeError, IndexError:
            self._doubted = True
        else:
            self._owners = owners

    def endpoint(self, place: int) -> Endpoint:
        return self._owners.get(place) or self.shards[0]

    def node(self, host: str, port: int, told_by: Endpoint) -> Endpoint:
        node = replace(told_by, host=host or told_by.host, port=port)
        for known in self.shards:
            if known == node:
                return known
        self.shards = [*self.shards, node]
        return node

    def moved(self, slot: int, owner: Endpoint) -> None:
        self._owners[slot] = owner
        self._doubted = True

    def failed(self, slot: int, node: Endpoint) -> None:
        """Another node will be asked next, and will name the slot's owner after a failover."""
        self._owners.pop(slot, None)
        self._doubted = True
        self.shards = sorted(self.shards, key=lambda known: known == node)

    def _place_of(self, key: bytes) -> int:
        return crc_hqx(b":" + key.partition(b"}")[0], 0) % _SLOTS
