"""What a person's last complete search of the geo index found, so that the next need only look at what has changed.

searched:{<person>}   what it was good for (16 bytes), the index's position (8), how many suited (4), and the ids of
                      those who were also unseen (4 each)
"""

import struct
from typing import NamedTuple

from redis import Redis

from cmb.redis.scripts import execute

LIFETIME_SECONDS = 3600
MOST_IDS = 500

_HEAD = struct.Struct("<16sqI")


class Search(NamedTuple):
    position: int
    suited: int
    ids: list[int]


class LastSearch:
    def __init__(self, client: Redis, person: int) -> None:
        self.client = client
        self.key = f"searched:{{{person}}}"

    def read(self, terms: bytes) -> Search | None:
        held = execute(self.client, "GET", self.key)
        if not held or not held.startswith(terms):
            return None
        _, position, suited = _HEAD.unpack_from(held)
        return Search(position, suited, [one for (one,) in struct.iter_unpack("<I", held[_HEAD.size :])])

    def write(self, terms: bytes, search: Search) -> None:
        if len(search.ids) > MOST_IDS:
            self.forget()
            return
        packed = _HEAD.pack(terms, search.position, search.suited) + struct.pack(f"<{len(search.ids)}I", *search.ids)
        execute(self.client, "SET", self.key, packed, "EX", LIFETIME_SECONDS)

    def forget(self) -> None:
        self.client.unlink(self.key)
