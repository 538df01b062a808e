"""From a seed to the order of winners and alternates, and from that to who holds each prize."""

import hmac
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from raffles.draw.manifest import Manifest
from raffles.draw.sources import sha256


def seed_of(manifest_sha256: str, value: str) -> str:
    return sha256(f"cmb-draw-1\n{manifest_sha256}\n{value}".encode())


def stream(seed: str) -> Iterator[int]:
    """Numbers of 64 bits."""
    key = bytes.fromhex(seed)
    return (int.from_bytes(hmac.digest(key, counter.to_bytes(8), "sha256")[:8]) for counter in itertools.count())


def below(bound: int, numbers: Iterator[int]) -> int:
    """Numbers past the last whole multiple of the bound are thrown away: they would favour low tickets."""
    limit = 2**64 - 2**64 % bound
    return next(number for number in numbers if number < limit) % bound


def draw_lines(weights: NDArray[np.int64], places: int, numbers: Iterator[int]) -> list[int]:
    """Lines chosen in proportion to weight, each at most once. A Fenwick tree spares a pass over them for each."""
    size = len(weights)
    running = np.concatenate([[0], np.cumsum(weights)])
    nodes = np.arange(size + 1)
    tree = memoryview(running - running[nodes & (nodes - 1)])
    left = int(running[-1])
    chosen = []
    for _ in range(min(places, size)):
        ticket, line = below(left, numbers), 0
        for bit in reversed(range(size.bit_length())):
            node = line + (1 << bit)
            if node <= size and tree[node] <= ticket:
                ticket, line = ticket - tree[node], node
        chosen.append(line)
        weight, node = int(weights[line]), line + 1
        left -= weight
        while node <= size:
            tree[node] -= weight
            node += node & -node
    return chosen


def draw_order(manifest: Manifest, seed: str) -> list[str]:
    lines = draw_lines(manifest.weights, manifest.terms.winners + manifest.terms.alternates, stream(seed))
    return [manifest.pseudonyms[line].as_py() for line in lines]


def holders(
    order: Sequence[str], winners: int, removed: Iterable[str], on_loss: Callable[[str], object] | None = None
) -> list[str | None]:
    """Who holds each prize once the removals have been applied in turn. None where nobody is left for it."""
    held: list[str | None] = [*order[:winners], *[None] * (winners - len(order))]
    prize_of = {pseudonym: prize for prize, pseudonym in enumerate(order[:winners])}
    gone: set[str] = set()
    alternates = (pseudonym for pseudonym in order[winners:] if pseudonym not in gone)
    for pseudonym in removed:
        gone.add(pseudonym)
        if (prize := prize_of.pop(pseudonym, None)) is not None:
            if on_loss:
                on_loss(pseudonym)
            held[prize] = successor = next(alternates, None)
            if successor:
                prize_of[successor] = prize
    return held
