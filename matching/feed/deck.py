"""A person's next cards, in order. A card keeps its position for as long as the deck lives, so cursors are stable.

deck:{<person>}         sorted set of candidates, scored by position, source and mutual friends
deck:{<person>}:state   hash: generation, stamp, start time, last position dealt, last position served
"""

import secrets
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from redis import Redis

from cmb.redis.scripts import Script

TOP = -(2**24)  # A position before every card.
_SLOT = 2**28
MOST_MUTUAL_FRIENDS = 2**12 - 1


def _script(name: str) -> Script:
    return Script(*(Path(__file__).with_name(f"deck_{part}.lua") for part in ("shared", name)))


_read, _contents, _start, _append, _put_first, _take, _refresh = map(
    _script, ("read", "contents", "start", "append", "put_first", "take", "refresh")
)


class DealtCard(NamedTuple):
    candidate: int
    source: int
    mutual_friends: int = 0

    @property
    def details(self) -> int:
        return (self.source + 2**15) << 12 | min(self.mutual_friends, MOST_MUTUAL_FRIENDS)


class Window(NamedTuple):
    """Some consecutive cards of a deck. Generation 0 means that there is no deck."""

    generation: int = 0
    stamp: int = -1  # What the deck was dealt for; its owner gives it meaning.
    started: int = 0
    last_position: int = 0
    skipped: int = 0
    ran_low: int = 0
    candidates: Sequence[int] = ()
    scores: Sequence[int] = ()


def position_of(score: int) -> int:
    return score // _SLOT


def _source_in(score: int) -> int:
    return (score % _SLOT >> 12) - 2**15


class Deck:
    def __init__(self, client: Redis, person: int) -> None:
        self.client: Any = client
        self.keys = _keys(person)

    def read(self, after: int, count: int, *, low_water: int = 0) -> Window:
        """`ran_low` is set once between deals, when fewer than `low_water` cards follow these."""
        reply = _read(self.client, self.keys, (after, count, low_water))
        if not reply:
            return Window()
        numbers = list(map(int, reply.split()))
        return Window._make((*numbers[:6], numbers[6::2], numbers[7::2]))

    def contents(self) -> tuple[int, int, list[int]]:
        """The generation, how many cards have not been served, and all the candidates. Nothing counts as served."""
        generation, unserved, *candidates = map(int, _contents(self.client, self.keys).split())
        return generation, unserved, candidates

    def start(self, stamp: int, *, replacing: int) -> None:
        _start(self.client, self.keys, (replacing, 1 + secrets.randbits(48), stamp, int(time.time())))

    def append(self, generation: int, cards: Iterable[DealtCard], *, more: bool) -> None:
        listed = [number for card in cards for number in (card.candidate, card.details)]
        _append(self.client, self.keys, (generation, int(more), *listed))

    def put_first(self, card: DealtCard) -> None:
        _put_first(self.client, self.keys, (card.candidate, card.details))

    def source_of(self, candidate: int) -> int:
        """0 for a card that is not in the deck."""
        score = self.client.zscore(self.keys[0], candidate)
        return 0 if score is None else _source_in(int(score))

    def take(self, candidates: Sequence[int]) -> dict[int, int]:
        """Remove up to a few thousand cards, and return the source of each that was there."""
        scores = _take(self.client, self.keys, candidates).split() if candidates else []
        return {one: _source_in(int(score)) for one, score in zip(candidates, scores, strict=True) if score != b"none"}

    def discard(self) -> None:
        self.client.unlink(*self.keys)


def drop_unserved(client: Redis, people: Sequence[int], *, restart: bool = False) -> list[int]:
    """Have the rest of these people's decks dealt anew, and return those who have one.

    With `restart`, their next read without a cursor also replaces the cards already served.
    """
    replies = _refresh.many(client, [(_keys(person), [int(restart)]) for person in people])
    return [person for person, has_deck in zip(people, replies, strict=True) if has_deck]


def _keys(person: int) -> tuple[str, str]:
    return f"deck:{{{person}}}", f"deck:{{{person}}}:state"
