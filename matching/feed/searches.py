"""What a person's last complete search of the geo index found, so that the next need only look at what has changed.

searched:v2:{<person>}   what it was good for (16 bytes), how many suited (4), the number of the index's shards (1) and
                         the position in each (8), and the ids of those who were also unseen (4 each)
"""

import struct
from typing import NamedTuple

from redis import Redis

from cmb.redis.scripts import execute
from matching.people.geo import Position

VERSION = 2
LIFETIME_SECONDS = 3600
MOST_IDS = 500

_HEAD = struct.Struct("<16sIB")


class Search(NamedTuple):
    position: Position
    suited: int
    ids: list[int]


class LastSearch:
    def __init__(self, client: Redis, person: int) -> None:
        self.client = client
        self.key = f"searched:v{VERSION}:{{{person}}}"

    def read(self, terms: bytes) -> Search | None:
        held = execute(self.client, "GET", self.key)
        if not held or not held.startswith(terms):
            return None
        _, suited, shards = _HEAD.unpack_from(held)
        ids = [one for (one,) in struct.iter_unpack("<I", held[_HEAD.size + 8 * shards :])]
        return Search(struct.unpack_from(f"<{shards}q", held, _HEAD.size), suited, ids)

    def write(self, terms: bytes, search: Search) -> None:
        if len(search.ids) > MOST_IDS:
            self.forget()
            return
        packed = _HEAD.pack(terms, search.suited, len(search.position))
        packed += struct.pack(f"<{len(search.position)}q{len(search.ids)}I", *search.position, *search.ids)
        execute(self.client, "SET", self.key, packed, "EX", LIFETIME_SECONDS)

    def forget(self) -> None:
        self.client.unlink(self.key)
