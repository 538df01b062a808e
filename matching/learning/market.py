"""Everyone and all their decisions, read from SQL into arrays."""

from dataclasses import dataclass
from functools import cached_property
from itertools import batched

import numpy as np
from django.db import connection
from django.db.models import Max, Min

from cmb.sql import Statement
from matching.decisions.models import Decision, Verdict
from matching.learning.numeric.choices import Choices, Grouped, Rows
from matching.learning.numeric.pools import Town
from matching.people.attributes import definitions
from matching.people.attributes.packing import layout_of
from matching.people.indexing import BATCH, active_traits, last_profile_id

DECISIONS_PER_READ = 500_000

# One text per read, because a Python tuple per row would take longer than training does.
_ROWS = "CAST(viewer_id AS bigint) * 8589934592 + CAST(candidate_id AS bigint) * 4 + verdict"
_RANGE = f"FROM decisions_decision WHERE id BETWEEN :first AND :last AND verdict >= {Verdict.SEEN}"
_read = {
    "sqlite": Statement(f"SELECT group_concat({_ROWS}, ' ') {_RANGE}"),
    "postgresql": Statement(f"SELECT string_agg(CAST({_ROWS} AS text), ' ') {_RANGE}"),
}


def read_decisions() -> tuple[Choices, Choices]:
    """By profile id: likes and passes, and the cards that were only seen."""
    first, last = (Decision.objects.aggregate(end=end("pk"))["end"] or 0 for end in (Min, Max))
    decided, seen = [], []
    for start in range(first, last + 1, DECISIONS_PER_READ):
        [(text,)] = _read[connection.vendor].rows(first=start, last=min(start + DECISIONS_PER_READ - 1, last))
        packed = np.fromstring(text or "", dtype=np.int64, sep=" ")
        viewers, candidates, verdicts = packed >> 33, packed >> 2 & 2**31 - 1, packed & 3
        part = Choices(viewers.astype(np.int32), candidates.astype(np.int32), verdicts == Verdict.LIKE.value)
        decided.append(part[verdicts != Verdict.SEEN.value])
        seen.append(part[verdicts == Verdict.SEEN.value])
    return Choices.joined(decided), Choices.joined(seen)


@dataclass
class Market:
    """`choices` and `seen` are by profile id, and all ids are below `size`. Rankers and pools go by row of `ids`."""

    choices: Choices
    seen: Choices
    size: int
    town: Town

    @classmethod
    def read(cls) -> Market:
        choices, seen = read_decisions()
        size = last_profile_id() + 1
        layout = layout_of(definitions.current())
        batches = [active_traits(list(ids), layout) for ids in batched(range(size), BATCH, strict=False)]
        return cls(choices, seen, size, Town(np.concatenate(batches)))

    @cached_property
    def ids(self) -> Rows:
        """The active people in the town's order, then the others who have been decided on or have decided."""
        others = np.zeros(self.size, np.bool_)
        others[self.choices.viewers] = others[self.choices.candidates] = True
        others[self.town.ids] = False
        return np.concatenate([self.town.ids, np.flatnonzero(others)], dtype=np.int32)

    def by_row(self, choices: Choices, rows: int | None = None) -> Choices:
        """Anyone who is not in the first `rows` (by default, all) gets the row after those."""
        ids = self.ids[:rows]
        row_of = np.full(self.size, len(ids), np.int32)
        row_of[ids] = np.arange(len(ids))
        return Choices(row_of[choices.viewers], row_of[choices.candidates], choices.liked)

    @cached_property
    def closed(self) -> Grouped:
        """For each active person, the people whom they have seen, and those who have passed on them."""
        active = len(self.town.ids)
        pairs = Choices.joined([self.choices, self.seen, self.choices[~self.choices.liked].reversed()])
        pairs = self.by_row(pairs, active)
        return pairs.by_viewer(active + 1)
