"""Invented people spread over cities, the largest first, so that a small world is as dense as a large one."""

import csv
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

import numpy as np
from django.db import connection, transaction

from benchmarks.feed.city import STALE_SHARE, Ids, Member, analyse, invent, traits_of
from benchmarks.scale.storing import copy_people, indexes_dropped
from cmb.redis.client import get_bulk_client
from cmb.sql import insert_many, timestamp
from matching.decisions.matches import make_match
from matching.decisions.models import Decision, Verdict
from matching.feed import blend, history
from matching.feed.recommendations import Recommendations
from matching.people import grid, indexing, tokens
from matching.people.models import Profile
from matching.people.preferences import suit_each_other

LIST_LENGTH = 100
# A visitor has seen this many of their recommendations, and up to this many others.
SEEN_RECOMMENDED, MOST_SEEN_OTHERS = 30, 500
NEIGHBOURHOOD = 4000


class World:
    def __init__(self, size: int, cities: Path | None) -> None:
        self.random = np.random.default_rng(9)
        self.columns = invent(self.random, _places(self.random, size, cities))
        self.traits = traits_of(self.columns)
        self.active = self.columns["status"] == "active"
        self.model = blend.open_model("outside").pk
        self.size = 0
        self.matches: dict[int, str] = {}

    def grow(self, size: int, *, with_lists: bool = True) -> None:
        """Bring the people in SQL up to `size`, each with a list of their neighbours."""
        with indexes_dropped(Profile):
            copy_people({name: column[self.size : size] for name, column in self.columns.items()})
        analyse()
        indexing.reindex(get_bulk_client(), range(self.size + 1, size + 1))
        if with_lists:
            self._add_lists(size)
        self.size = size

    def _add_lists(self, size: int) -> None:
        lists = Recommendations(get_bulk_client(), self.model)
        for first in range(self.size + 1, size + 1, 500):
            offsets = self.random.choice(NEIGHBOURHOOD, LIST_LENGTH, replace=False)
            people = np.arange(first, min(first + 500, size + 1))
            lists.replace(zip(people.tolist(), ((people[:, None] + offsets) % size + 1).tolist(), strict=True))

    def visitors(self, count: int) -> list[Member]:
        """People chosen at random from those with enough neighbours to suit them, with a history and a match."""
        members = list(islice(self._suitable_members(), count))
        if len(members) < count:
            raise RuntimeError(f"Only {len(members)} people have enough suitable neighbours")
        long_ago = timestamp(datetime.now(UTC) - timedelta(days=2))
        with transaction.atomic():
            rows = (
                (member.pk, one, Verdict.SEEN.value, long_ago) for member in members for one in member.seen.tolist()
            )
            insert_many(Decision, ["viewer_id", "candidate_id", "verdict", "at"], rows)
        blend.replace_lists(self.model, [(member.pk, member.lists[0].tolist()) for member in members])
        for member in members:
            history.rebuild_filter(member.pk)
        return members

    def add_decisions(self, each: int) -> None:
        """Likes and passes between neighbours, for the nightly run to learn from."""
        with connection.cursor() as cursor:
            cursor.execute(
                "INSERT INTO decisions_decision (viewer_id, candidate_id, verdict, at)"
                " SELECT id, other, CASE WHEN random() * 12 < id %% 4 + other %% 6 THEN %s ELSE %s END, now()"
                " FROM generate_series(1, %s) id, generate_series(1, %s) n,"
                " LATERAL (SELECT (id + n * 7) %% %s + 1) o(other)"
                " ORDER BY 1, 2 ON CONFLICT DO NOTHING",
                [Verdict.LIKE.value, Verdict.PASS.value, self.size, each, self.size],
            )

    def _suitable_members(self) -> Iterator[Member]:
        for pk in (self.random.permutation(np.flatnonzero(self.active[: self.size])) + 1).tolist():
            around = slice(max(0, pk - NEIGHBOURHOOD // 2), min(self.size, pk + NEIGHBOURHOOD // 2))
            ids: Ids = self.columns["id"][around]
            suits = suit_each_other(self.traits[pk - 1], self.traits[around]) & self.active[around]
            if suits.sum() <= LIST_LENGTH or pk in self.matches:
                continue
            suitable, stale = self.random.permutation(ids[suits]), self.random.permutation(ids[~suits & (ids != pk)])
            listed = np.where(
                self.random.random(LIST_LENGTH) < STALE_SHARE, stale[:LIST_LENGTH], suitable[:LIST_LENGTH]
            )
            others = stale[LIST_LENGTH:][: self.random.integers(MOST_SEEN_OTHERS)]
            seen = np.concatenate([suitable[:SEEN_RECOMMENDED], others])
            with transaction.atomic():
                match = make_match(pk, int(suitable[0]))
            if match:
                self.matches[pk] = match.public_id
                yield Member(pk, tokens.issue(pk), [listed], seen, set(suitable[SEEN_RECOMMENDED:].tolist()))


def _places(random: np.random.Generator, size: int, cities: Path | None) -> grid.Floats:
    if cities:
        with cities.open(encoding="utf-8") as file:
            table = np.array(
                [[row["latitude"], row["longitude"], row["population"]] for row in csv.DictReader(file)], float
            )
    else:
        ranks = np.arange(1, 30_001)
        table = np.column_stack([random.uniform(-45, 60, 30_000), random.uniform(-179, 179, 30_000), 3e7 / ranks**0.7])
    # A smaller world has fewer cities, not emptier ones.
    table = table[np.argsort(-table[:, 2])]
    residents = np.repeat(np.arange(len(table)), np.ceil(table[:, 2] / table[:, 2].sum() * 1_500_000).astype(int))[
        :size
    ]
    spread = np.sqrt(table[residents, 2:] / 1e7) * 0.08  # About 9 km for ten million.
    places: grid.Floats = table[residents, :2] + random.normal(size=(size, 2)) * spread
    places[:, 1] = (places[:, 1] + 180) % 360 - 180
    return places
