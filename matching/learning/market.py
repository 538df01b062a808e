"""Everyone and all their decisions, read from SQL into arrays."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from django.db import connection
from django.db.models import Max, Min

from cmb.sql import Statement
from matching.decisions.models import Decision, Verdict
from matching.learning.numeric.choices import Choices, Grouped, Rows
from matching.learning.numeric.pools import Town
from matching.people.indexing import BATCH, active_traits, last_profile_id
from matching.people.preferences import TRAITS

DECISIONS_PER_READ = 500_000

# One text per read, because a Python tuple per row would take longer than training does.
_ROWS = "CAST(viewer_id AS bigint) * 8589934592 + CAST(candidate_id AS bigint) * 4 + verdict"
_RANGE = f"FROM decisions_decision WHERE id BETWEEN :first AND :last AND verdict <> {Verdict.UNDONE}"
_read = {
    "sqlite": Statement(f"SELECT group_concat({_ROWS}, ' ') {_RANGE}"),
    "postgresql": Statement(f"SELECT string_agg(CAST({_ROWS} AS text), ' ') {_RANGE}"),
}


def read_decisions() -> tuple[Choices, Choices]:
    """By profile id: likes and passes, and the cards that were only seen."""
    first, last = (Decision.objects.aggregate(end=end("pk"))["end"] or 0 for end in (Min, Max))
    parts = []
    for start in range(first, last + 1, DECISIONS_PER_READ):
        [(text,)] = _read[connection.vendor].rows(first=start, last=min(start + DECISIONS_PER_READ - 1, last))
        packed = np.fromstring(text or "", dtype=np.int64, sep=" ")
        parts.append(
            ((packed >> 33).astype(np.int32), (packed >> 2 & 2**31 - 1).astype(np.int32), packed.astype("u1") & 3)
        )
    viewers, candidates, verdicts = map(np.concatenate, zip(*parts, strict=True))
    everything, only_seen = Choices(viewers, candidates, verdicts == Verdict.LIKE.value), verdicts == Verdict.SEEN.value
    return everything[~only_seen], everything[only_seen]


@dataclass
class Market:
    """`choices` and `seen` are by profile id, and all ids are below `size`. Rankers and pools go by row of `ids`."""

    choices: Choices
    seen: Choices
    size: int
    town: Town

    @classmethod
    def read(cls) -> "Market":
        choices, seen = read_decisions()
        size = last_profile_id() + 1
        batches = [active_traits(list(range(start, min(start + BATCH, size)))) for start in range(0, size, BATCH)]
        return cls(choices, seen, size, Town(np.concatenate(batches, dtype=TRAITS)))

    @cached_property
    def ids(self) -> Rows:
        """The active people in the town's order, then the others who have been decided on or have decided."""
        others = np.zeros(self.size, np.bool_)
        others[self.choices.viewers] = others[self.choices.candidates] = True
        others[self.town.ids] = False
        return np.concatenate([self.town.ids, np.flatnonzero(others)], dtype=np.int32)

    def by_row(self, choices: Choices) -> Choices:
        """Anyone who has no row gets the one after the last."""
        row_of = np.full(self.size, len(self.ids), np.int32)
        row_of[self.ids] = np.arange(len(self.ids))
        return Choices(row_of[choices.viewers], row_of[choices.candidates], choices.liked)

    @cached_property
    def closed(self) -> Grouped:
        """For each active person, the active people whom they have seen, and those who have passed on them."""
        choices, active = self.by_row(self.choices), len(self.town.ids)
        pairs = Choices.joined([choices, self.by_row(self.seen), choices[~choices.liked].reversed()])
        return pairs[(pairs.viewers < active) & (pairs.candidates < active)].by_viewer(active)
