"""Pages of sorted sets as one cluster holds them, and what several clusters' pages have in common."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, repeat

from crdt.errors import InvalidInput
from crdt.farm.clusters import LIVE, Cluster
from crdt.farm.rounds import Part
from crdt.farm.scripts import PAGES, command
from crdt.limits import MAX_RECORDS
from crdt.records import Bound, Entry
from crdt.wire.link import Pipeline

MERGED = b""  # where `decode` puts the one page of a merged span
Pages = dict[bytes, list[Entry]]


@dataclass(slots=True)
class Span:
    """The first `count` entries of each key, or of all keys `merged`, between two bounds. Pages run highest first."""

    count: int
    start: Bound | None = None
    stop: Bound | None = None
    merged: bool = False
    skip: int = 0
    vouched: bool = False  # each page ends with a digest of what was skipped
    sign: bytes = LIVE
    backwards: bool = False  # the last `count` entries instead

    def commands(self, cluster: Cluster, keys: list[bytes]) -> Iterator[tuple[list[bytes], bytes]]:
        names = cluster.names(keys, self.sign)
        if self._is_plain(cluster, keys):
            first, last = b"%d" % self.skip, b"%d" % (self.skip + self.count - 1)
            yield keys, Pipeline.of([command(b"ZREVRANGE", name, first, last, b"WITHSCORES") for name in names])
            return
        edge, inclusive = self.stop if self.backwards else self.start, b""
        if edge and len(edge) == 3:
            inclusive = b"".join(b"%d" % (key <= edge[2] if self.backwards else key < edge[2]) for key in keys)
        floor = self.stop[0] if self.stop else b"-inf"
        cursor = edge[:2] if edge else (b"", b"")
        sizes = self.skip, self.count, MAX_RECORDS
        modes = int(self.vouched), int(self.backwards)
        yield keys, PAGES(names, [*sizes, int(self.merged), floor, *cursor, inclusive, *modes])

    def decode(self, parts: list[Part]) -> Pages:
        pages: Pages = {}
        total = 0
        for part in parts:
            keys, reply = part.keys, part.reply
            if reply is None:
                raise too_many_records()
            if type(part.command) is Pipeline:
                found = zip(keys, reply, strict=True)
            else:
                found = zip([keys[number - 1] for number in reply[::2]], reply[1::2], strict=True)
                if not self.merged:
                    pages.update({key: [] for key in keys})
            for key, flat in found:
                page = pages[key] = list(zip(map(float, flat[1::2]), flat[::2], repeat(key)))
                total += len(page)
                while self.stop and page and page[-1] <= self.stop:
                    page.pop()
                if self.backwards and self.start:
                    page[:] = [entry for entry in page if entry < self.start]
        if total > MAX_RECORDS:
            raise too_many_records()
        return {MERGED: self.page_of(chain.from_iterable(pages.values()))} if self.merged else pages

    def page_of(self, entries: Iterable[Entry]) -> list[Entry]:
        ordered = sorted(entries, reverse=True)
        return ordered[-self.count :] if self.backwards else ordered[: self.count]

    def horizon(self, pages: list[list[Entry]]) -> Entry | None:
        """The furthest entry as far as which every page is whole; None if they all reach the end."""
        full = [page for page in pages if len(page) >= self.count]
        if self.backwards:
            return min((page[0] for page in full), default=None)
        return max((page[-1] for page in full), default=None)

    def as_far_as(self, horizon: Entry | None, entries: list[Entry]) -> set[Entry]:
        if horizon is None:
            return set(entries)
        if self.backwards:
            return {entry for entry in entries if entry <= horizon}
        return {entry for entry in entries if entry >= horizon}

    def beyond(self, horizon: Entry, count: int) -> Span:
        return replace(self, stop=horizon, count=count) if self.backwards else replace(self, start=horizon, count=count)

    def _is_plain(self, cluster: Cluster, keys: list[bytes]) -> bool:
        """Whether ZREVRANGE will do, which costs Redis a fraction of a script."""
        if self.start or self.vouched or self.backwards:
            return False
        several_will_do = cluster.layout and not self.merged and not self.stop and len(keys) * self.count <= MAX_RECORDS
        return len(keys) == 1 or bool(several_will_do)


def unanimous(answers: Iterable[list[Part]]) -> bool:
    """Whether clusters gave the same pages, plain or vouched. If they skipped the same members, so would a merge."""
    first: dict[bytes, list[bytes]] = {}
    for part in chain.from_iterable(answers):
        if part.reply is None:
            raise too_many_records()
        pages = part.reply if type(part.command) is Pipeline else part.reply[1::2]
        for key, page in zip(part.keys, pages, strict=True):
            if first.setdefault(key, page) != page:
                return False
    return True


def too_many_records() -> InvalidInput:
    return InvalidInput(
        f"A select may read {MAX_RECORDS:,} records at most. Ask for fewer keys or a lower limit, and page by cursor."
    )
