"""A seeded city of invented people, the members who are measured, and the right answers for them."""

import csv
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
from django.db import connection, transaction
from numpy.typing import NDArray

from cmb import mending
from cmb.sql import insert_many, timestamp
from matching.decisions.models import Decision, Verdict
from matching.feed import blend
from matching.people import derived, grid, tokens
from matching.people.models import Block, Profile
from matching.people.preferences import TRAIT_COLUMNS, TRAITS, suit_each_other

MEASURED = 500
LIST_LENGTH = 1000
STALE_SHARE = 0.2
MODELS = ("first", "second")

Ids = NDArray[np.int64]


@dataclass
class Member:
    pk: int
    token: str
    lists: list[Ids]
    seen: Ids
    showable: set[int]


def public_id(pk: int) -> str:
    return f"{pk * 0x9E3779B97F4A7C15 % 2**64:016x}{pk:08x}"


def pk_of(card: dict[str, Any]) -> int:
    return int(card["id"][16:], 16)


class City:
    def __init__(self, size: int, density: Path | None) -> None:
        self.random = np.random.default_rng(2)
        self.columns = _invent(self.random, size, density)
        self.traits = np.rec.fromarrays([self.columns[name] for name in TRAIT_COLUMNS], dtype=TRAITS).view(np.ndarray)
        self.active = self.columns["status"] == "active"
        self._unmeasured = iter(range(1, size + 1))
        fixed = {"bio": "Invented for a benchmark. " * 4, "created_at": timestamp(datetime.now(UTC))}
        fixed |= {"last_active": fixed["created_at"], "photo_keys": " ".join(public_id(-n % 2**32) for n in (1, 2, 3))}
        blank = Profile()
        for field in Profile._meta.concrete_fields:
            if field.column not in self.columns and not field.has_db_default():
                fixed.setdefault(field.attname, getattr(blank, field.attname))
        rows = zip(*(column.tolist() for column in self.columns.values()), strict=True)
        with transaction.atomic():
            insert_many(Profile, [*self.columns, *fixed], ((*row, *fixed.values()) for row in rows))
            pairs = self.random.permutation(np.arange(MEASURED + 1, size + 1))[: size // 2].reshape(-1, 2).tolist()
            insert_many(
                Block, ["blocker_id", "blocked_id", "created_at"], ((*pair, fixed["created_at"]) for pair in pairs)
            )
        self.analyse()
        mending.mend(force=True, report=lambda _: None)
        self.models = [blend.open_model(name).pk for name in MODELS]

    def analyse(self) -> None:
        with connection.cursor() as cursor:
            cursor.execute("VACUUM ANALYZE" if connection.vendor == "postgresql" else "ANALYZE")

    def member(self, *, recommended: bool = True, top: int = 0, nearest: int = 0, others: int = 0) -> Member:
        """Someone who has seen the `top` of their blended lists, the `nearest` who suit them, and some `others`."""
        pk = next(self._unmeasured)
        me, ids = self.traits[pk - 1], self.columns["id"]
        gaps = grid.gap_between(me["cell"], self.traits["cell"])
        suits = suit_each_other(me, self.traits, gaps) & self.active
        suitable, unsuitable = ids[suits], ids[~suits & (ids != pk)]
        closest = suitable[np.argsort(gaps[suits], kind="stable")][:nearest]
        if len(suitable) < max(nearest, others) + 1000:
            raise RuntimeError(f"Only {len(suitable)} people suit member {pk}")
        lists = []
        if recommended:
            count = LIST_LENGTH * len(MODELS)
            # Whoever has seen their nearest has also got through their recommendations.
            fresh = self.random.choice(closest if nearest else suitable, count, replace=False)
            stale = self.random.choice(unsuitable, count, replace=False)
            lists = np.split(np.where(self.random.random(count) < STALE_SHARE, stale, fresh), len(MODELS))
        blended = np.column_stack(lists).ravel() if lists else ids[:0]
        unlisted = self.random.permutation(np.setdiff1d(suitable, blended))
        seen = np.unique(np.concatenate([blended[np.isin(blended, suitable)][:top], closest, unlisted[:others]]))
        long_ago = timestamp(datetime.now(UTC) - timedelta(days=2))
        with transaction.atomic():
            rows = ((pk, one, Verdict.SEEN.value, long_ago) for one in seen.tolist())
            insert_many(Decision, ["viewer_id", "candidate_id", "verdict", "at"], rows)
        for model, listed in zip(self.models, lists, strict=False):
            blend.replace_lists(model, [(pk, listed.tolist())])
        return Member(pk, tokens.issue(pk), lists, seen, set(np.setdiff1d(suitable, seen).tolist()))


def _invent(random: np.random.Generator, size: int, density: Path | None) -> dict[str, NDArray[Any]]:
    if density:
        with density.open() as file:
            cells = np.array([[row["lat"], row["lon"], row["users"]] for row in csv.DictReader(file)], dtype=float)
        places = random.choice(cells[:, :2], size, p=cells[:, 2] / cells[:, 2].sum())
        places += random.uniform(-0.005, 0.005, (size, 2))
    else:
        places = (40.75, -73.98) + random.normal(size=(size, 2)) * random.choice([0.015, 0.07], (size, 1))
    gender = random.choice([1, 2, 4], size, p=[0.49, 0.49, 0.02])
    age = random.triangular(19, 29, 52, size).astype(int)
    columns: dict[str, NDArray[Any]] = {
        "id": np.arange(1, size + 1),
        "status": random.choice(["active", "paused"], size, p=[0.95, 0.05]),
        "gender": gender,
        "seeks": np.where((random.random(size) < 0.9) & (gender < 4), 3 - gender, random.integers(1, 8, size)),
        "min_age": np.maximum(18, age - random.integers(3, 11, size)),
        "max_age": age + random.integers(3, 11, size),
        "max_distance_km": random.choice([10, 25, 50], size, p=[0.2, 0.4, 0.4]),
        "latitude": places[:, 0],
        "longitude": places[:, 1],
    }
    # The first people are the ones measured. They are central and easy to please, so that 20,000 can suit them.
    measured = slice(MEASURED)
    central = places[np.abs(places - np.median(places, axis=0)).max(axis=1) < 0.05][measured]
    age[measured], gender[measured] = 31, 1 + np.arange(MEASURED) % 2
    easy = {"status": "active", "seeks": 3 - gender[measured], "min_age": 21, "max_age": 45, "max_distance_km": 25}
    for name, value in (easy | {"latitude": central[:, 0], "longitude": central[:, 1]}).items():
        columns[name][measured] = value
    days = (age * 365.25).astype(int) + random.integers(2, 360, size)
    columns["birth_date"] = (np.datetime64("today") - days).astype(str)
    columns["name"] = np.char.add("Invented ", columns["id"].astype(str))
    columns["public_id"] = columns["external_id"] = np.array([public_id(pk) for pk in range(1, size + 1)])
    return columns | derived.derive(columns)
