"""Pages of sorted sets as one cluster holds them, and what several clusters' pages have in common."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, repeat

from crdt.errors import InvalidInput
from crdt.farm.clusters import LIVE, Cluster
from crdt.farm.rounds import Part
from crdt.farm.scripts import PAGES, command
from crdt.limits import MAX_RECORDS
from crdt.records import Bound, Entry

MERGED = b""  # where `decode` puts the one page of a merged span
Pages = dict[bytes, list[Entry]]


@dataclass(slots=True)
class Span:
    """The first `count` entries of each key, or of all keys `merged`, between two bounds."""

    count: int
    start: Bound | None = None
    stop: Bound | None = None
    merged: bool = False
    skip: int = 0
    vouched: bool = False  # each page ends with a digest of what was skipped
    sign: bytes = LIVE

    def commands(self, cluster: Cluster, keys: list[bytes]) -> Iterator[tuple[list[bytes], bytes]]:
        names = cluster.names(keys, self.sign)
        start = self.start
        if self._is_plain(keys):
            yield keys, command(b"ZREVRANGE", names[0], self.skip, self.skip + self.count - 1, b"WITHSCORES")
            return
        inclusive = b"".join(b"1" if key < start[2] else b"0" for key in keys) if start and len(start) == 3 else b""
        floor = self.stop[0] if self.stop else b"-inf"
        cursor = start[:2] if start else (b"", b"")
        sizes = self.skip, self.count, MAX_RECORDS
        yield keys, PAGES(names, [*sizes, int(self.merged), floor, *cursor, inclusive, int(self.vouched)])

    def decode(self, parts: list[Part]) -> Pages:
        pages: Pages = {}
        total = 0
        for part in parts:
            keys, reply = part.keys, part.reply
            if reply is None:
                raise too_many_records()
            if self._is_plain(keys):
                reply = (1, reply)
            if not self.merged:
                pages.update({key: [] for key in keys})
            for at in range(0, len(reply), 2):
                key, flat = keys[reply[at] - 1], reply[at + 1]
                page = pages[key] = list(zip(map(float, flat[1::2]), flat[::2], repeat(key)))
                total += len(page)
                while self.stop and page and page[-1] <= self.stop:
                    page.pop()
        if total > MAX_RECORDS:
            raise too_many_records()
        if self.merged:
            return {MERGED: sorted(chain.from_iterable(pages.values()), reverse=True)[: self.count]}
        return pages

    def _is_plain(self, keys: list[bytes]) -> bool:
        return self.start is None and len(keys) == 1 and not self.vouched


def unanimous(answers: Iterable[list[Part]]) -> bool:
    """Whether clusters gave the same vouched pages. If they skipped the same members, so would a merge."""
    first: dict[bytes, list[bytes]] = {}
    for part in chain.from_iterable(answers):
        if part.reply is None:
            raise too_many_records()
        for key, page in zip(part.keys, part.reply[1::2], strict=True):
            if first.setdefault(key, page) != page:
                return False
    return True


def horizon(pages: list[list[Entry]], count: int) -> Entry | None:
    """The lowest entry down to which every page is whole; None if they all reach the end."""
    return max((page[-1] for page in pages if len(page) >= count), default=None)


def down_to(page: list[Entry], lowest: Entry | None) -> set[Entry]:
    return set(page) if lowest is None else {entry for entry in page if entry >= lowest}


def too_many_records() -> InvalidInput:
    return InvalidInput(
        f"A select may read {MAX_RECORDS:,} records at most. Ask for fewer keys or a lower limit, and page by cursor."
    )
