"""What proposed the cards that this process has just sent to a device, so that its swipes need not read the deck."""

from collections.abc import Collection
from functools import lru_cache
from time import monotonic

import msgspec

from matching.people.tokens import Claim

DEVICES = 4096
PAGES = 2  # An app fetches the next before it has finished with the last.
KEPT_SECONDS = 300

type Origins = dict[str, tuple[int, int]]  # By public id, the candidate and their source.


@lru_cache(maxsize=DEVICES)
def _pages_of(_: Claim) -> list[tuple[float, bytes]]:
    """Oldest first, each with when it is forgotten. Packed, a page of 20 takes under 1 KB."""
    return []


def remember(device: Claim, page: Origins) -> None:
    pages = _pages_of(device)
    pages.append((monotonic() + KEPT_SECONDS, msgspec.msgpack.encode(page)))
    del pages[:-PAGES]


def sources_of(device: Claim, public_ids: Collection[str]) -> dict[int, int] | None:
    """By candidate, or None unless all are known here."""
    known: Origins = {}
    for until, page in _pages_of(device).copy():
        if until > monotonic():
            known |= msgspec.msgpack.decode(page)
    return dict(known[one] for one in public_ids) if known.keys() >= set(public_ids) else None
