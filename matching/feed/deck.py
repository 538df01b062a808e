"""A person's next cards, in order. A card keeps its position for as long as the deck lives, so cursors are stable.

deck:v2:{<person>}   a head, then the cards by position; all numbers are big-endian
    head   generation (8 bytes), stamp (8), start time (4), last position dealt (4), last served (4),
           last served more than once (4), times that cards were dropped unshown (4), is low (1)
    card   position (3), candidate (4), source (2), mutual friends (1)
served:{<person>}    how many new cards they have been served, for a day from the first

A sorted set of the same cards takes twice the memory, and longer to read.
"""

import secrets
import struct
import time
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from redis import Redis

from cmb.redis import deferred
from cmb.redis.scripts import Script, execute
from cmb.redis.shards import run_each

VERSION = 2
TOP = -(2**23)  # A position before every card.
# A card with this many has them counted again when it is served.
MOST_MUTUAL_FRIENDS = 255

_HEAD = struct.Struct(">qqIii4xI?")
_WINDOW = struct.Struct(">qqIi8xIxI?I")
_CARD = struct.Struct(">3xIhB")
_UNPLACED_CARD = struct.Struct(">IhB")


def _script(name: str) -> Script:
    return Script(*(Path(__file__).with_name(f"deck_{part}.lua") for part in ("shared", name)))


_read, _start, _append, _put_first, _take, _withdraw, _refresh = map(
    _script, ("read", "start", "append", "put_first", "take", "withdraw", "refresh")
)


class DealtCard(NamedTuple):
    candidate: int
    source: int
    mutual_friends: int = 0


class Window(NamedTuple):
    """Some consecutive cards of a deck. Generation 0 means that there is no deck."""

    generation: int = 0
    stamp: int = -1  # What the deck was dealt for; its owner gives it meaning.
    started: int = 0
    last_position: int = 0
    drops: int = 0
    skipped: int = 0
    ran_low: bool = False
    served_today: int = 0  # New cards before these, from any of the person's decks.
    cards: Sequence[tuple[int, int, int]] = ()  # The fields of DealtCard.
    packed: bytes = b""

    def position_of(self, index: int) -> int:
        return _position(self.packed, index * _CARD.size)


class Contents(NamedTuple):
    generation: int = 0
    unserved: int = 0
    candidates: Sequence[int] = ()
    drops: int = 0  # While this stands still, no card has left the deck that could be dealt again.


class Deck:
    def __init__(self, client: Redis, person: int) -> None:
        self.client = client
        self.keys = [_key(person)]
        self.served_key = f"served:{{{person}}}"

    def read(self, after: int, count: int, *, low_water: int = 0) -> Window:
        """`ran_low` is set once between deals, when fewer than `low_water` cards follow these."""
        reply = _read(self.client, [*self.keys, self.served_key], (after, count, low_water))
        if not reply:
            return Window()
        cards = reply[_WINDOW.size :]
        return Window._make((*_WINDOW.unpack_from(reply), list(_CARD.iter_unpack(cards)), cards))

    def contents(self) -> Contents:
        """Nothing counts as served by this."""
        return _contents(execute(self.client, "GET", *self.keys))

    def start(self, stamp: int, *, replacing: int) -> Contents:
        """Return the new deck, or the one that someone else has started meanwhile."""
        return _contents(_start(self.client, self.keys, (replacing, 1 + secrets.randbits(48), stamp, int(time.time()))))

    def append(self, generation: int, cards: Iterable[DealtCard], *, more: bool) -> None:
        _append(self.client, self.keys, (generation, int(more), b"".join(map(_packed, cards))))

    def put_first(self, card: DealtCard) -> None:
        _put_first(self.client, self.keys, [_packed(card)])

    def sources_served(self) -> dict[int, int]:
        """What proposed each person whose card may have been shown."""
        if not (deck := execute(self.client, "GET", *self.keys)):
            return {}
        offsets = range(_HEAD.size, len(deck), _CARD.size)
        served = bisect_right(offsets, _HEAD.unpack_from(deck)[4], key=partial(_position, deck))
        return {one: source for one, source, _ in _CARD.iter_unpack(deck[_HEAD.size :][: served * _CARD.size])}

    def take(self, candidates: Sequence[int]) -> None:
        """Remove up to a few thousand cards. SQL must already say that they are seen, or they may be dealt again."""
        deferred.call(self.client, _take, self.keys, candidates)

    def withdraw(self, generation: int, candidates: Sequence[int]) -> list[DealtCard]:
        """Remove cards that were just read and will not be shown, and return those that had to stay.

        One that another read may have shown stays, since dealing it again would put it in front of that read's cursor.
        """
        return _cards(_withdraw(self.client, self.keys, (generation, *candidates)))

    def discard(self) -> None:
        self.client.unlink(*self.keys)


def drop_unserved(client: Redis, people: Sequence[int], *, restart: bool = False) -> list[int]:
    """Have the rest of these people's decks dealt anew, and return those who have one.

    With `restart`, their next read without a cursor also replaces the cards already served.
    """
    replies = run_each(client, _refresh, [([_key(person)], [int(restart)]) for person in people])
    return [person for person, has_deck in zip(people, replies, strict=True) if has_deck]


def make_room_for_admirer(client: Redis, person: int) -> None:
    """`drop_unserved`, as a call that can be deferred."""
    deferred.call(client, _refresh, [_key(person)], [0])


def _contents(deck: bytes | None) -> Contents:
    if not deck:
        return Contents()
    generation, _, _, _, served, drops, _ = _HEAD.unpack_from(deck)
    unserved = sum(_position(deck, at) > served for at in range(_HEAD.size, len(deck), _CARD.size))
    return Contents(generation, unserved, [card[0] for card in _CARD.iter_unpack(deck[_HEAD.size :])], drops)


def _cards(packed: bytes) -> list[DealtCard]:
    return list(map(DealtCard._make, _CARD.iter_unpack(packed)))


def _position(cards: bytes, at: int) -> int:
    return int.from_bytes(cards[at : at + 3], signed=True)


def _packed(card: DealtCard) -> bytes:
    return _UNPLACED_CARD.pack(card.candidate, card.source, min(card.mutual_friends, MOST_MUTUAL_FRIENDS))


def _key(person: int) -> str:
    return f"deck:v{VERSION}:{{{person}}}"
