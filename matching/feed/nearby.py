"""One deal's search of the geo index for unseen people who suit. It reads no shelf twice."""

from collections import Counter
from collections.abc import Iterator
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from cmb.redis.client import get_client
from matching.feed import rare_wishes
from matching.feed.dormancy import may_be_awake
from matching.feed.searches import LastSearch, Search
from matching.feed.seen import Bloom
from matching.people import grid
from matching.people.attributes.packing import layout_in
from matching.people.geo import GeoIndex, Records, nearest_first
from matching.people.preferences import DEALBREAKERS, suit_each_other, today

FEWEST_SIFTED = 1000

Found = tuple[NDArray[np.uint32], grid.Floats]  # Ids, and their gaps.


class NearbySearch:
    """Read `prominent`, `others` and `latecomers` in that order, each only if the one before has run out.

    Given a deck's `generation`, it goes on from the last complete search for that deck. That holds everyone whom the
    index could offer, also those whom SQL turned down, so only the people written since can be new.
    """

    def __init__(self, me: np.void, seen: Bloom, dormant_days: int, stages: Counter[str], generation: int = 0) -> None:
        self.me, self.seen, self.dormant_days, self.stages, self.generation = me, seen, dormant_days, stages, generation
        self.viewer, self.index = int(me["id"]), GeoIndex(get_client())
        self.last_search = LastSearch(get_client(), self.viewer)
        terms = (generation, today(), dormant_days, layout_in(me).tag, me.tobytes())
        self.terms = blake2b(repr(terms).encode(), digest_size=16).digest()
        self.found: list[Found] = [(np.empty(0, np.uint32), np.empty(0))]
        self.earlier = self.last_search.read(self.terms) if generation else None
        since = self.earlier and self.index.written_since(self.earlier.position, also=self.earlier.ids)
        self.listed: Records | None = None  # Once known, all who need looking at.
        self.sampled = False
        if since:
            self.position, self.listed = since
        else:
            self.position = self.index.position()

    def prominent(self) -> Iterator[list[int]]:
        for ids, gaps in self._search(prominent=True):
            yield self._in_order(ids, gaps)

    def others(self) -> Iterator[list[int]]:
        """With the prominent among them again, since SQL may have found some of those to be so no longer."""
        again, again_gaps = map(np.concatenate, zip(*self.found, strict=True))
        for ids, gaps in self._search(prominent=False):
            due = again_gaps <= gaps.max()
            yield self._in_order(np.concatenate([ids, again[due]]), np.concatenate([gaps, again_gaps[due]]))
            again, again_gaps = again[~due], again_gaps[~due]
        yield self._in_order(again, again_gaps)

    def latecomers(self) -> Iterator[list[int]]:
        """Those written since the search began, who may have moved from an unread shelf to one already read."""
        if since := self.index.written_since(self.position):
            self.position, self.listed = since
        else:
            self.position, self.listed = self.index.position(), None
        for ids, gaps in self._search(prominent=None):
            yield self._in_order(ids, gaps)

    def remember(self) -> None:
        """Call when all three have run out, if the index was consistent throughout."""
        if self.earlier:
            self.stages["suit each other"] = max(self.stages["suit each other"], self.earlier.suited)
        ids = sorted({one for ids, _ in self.found for one in ids.tolist()})
        search = Search(self.position, self.stages["suit each other"], ids)
        if self.generation and search != self.earlier:
            self.last_search.write(self.terms, search)

    def _search(self, *, prominent: bool | None) -> Iterator[Found]:
        for people, gaps in self._batches(prominent):
            self.stages["proposed"] += len(people)
            people, gaps = self._sifted(people, gaps)
            suit = suit_each_other(self.me, people, gaps) & may_be_awake(people, self.dormant_days)
            ids, gaps = people["id"][suit], gaps[suit]
            self.stages["suit each other"] += len(ids)
            if self.seen.count and len(ids):  # A newcomer's first feed need not hash thousands of neighbours.
                unseen = ~self.seen.contains(ids)
                ids, gaps = ids[unseen], gaps[unseen]
            self.stages["unseen"] += len(ids)
            if len(ids):
                self.found.append((ids, gaps))
                yield ids, gaps

    def _sifted(self, people: Records, gaps: grid.Floats) -> tuple[Records, grid.Floats]:
        """Testing a narrow wish first spares most people the rest of the rule."""
        if len(people) < FEWEST_SIFTED or (wanted := DEALBREAKERS.holds(self.me, people, today())).mean() > 0.5:
            return people, gaps
        rows = np.flatnonzero(wanted)
        return people.take(rows), gaps[rows]

    def _batches(self, prominent: bool | None) -> Iterator[tuple[Records, grid.Floats]]:
        cell, km, genders = (int(self.me[name]) for name in ("cell", "max_distance_km", "seeks"))
        if self.listed is None:
            for people, gaps in self.index.outward(cell, km, genders, prominent=prominent, layout=layout_in(self.me)):
                if not self.sampled and len(people) >= rare_wishes.SAMPLE:
                    self.sampled = True
                    if (ids := rare_wishes.find_if_rare(self.me, people)) is not None:
                        self.listed = self.index.traits_of(ids)
                        break
                yield people, gaps
        if self.listed is not None:
            people = self.listed if prominent is None else self.listed[self.listed["prominent"] == prominent]
            if len(people):
                yield people, grid.gap_between(cell, people["cell"])

    def _in_order(self, ids: NDArray[np.uint32], gaps: grid.Floats) -> list[int]:
        return list(ids[nearest_first(ids, gaps, self.viewer)].tolist())
