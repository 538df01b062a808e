"""A seeded city of invented people, the members who are measured, and the right answers for them."""

import csv
from collections.abc import Container
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from django.db import connection, transaction
from numpy.typing import NDArray

from cmb.durability import repair
from cmb.sql import insert_many, timestamp
from matching.decisions.models import Decision, Verdict
from matching.feed import blend
from matching.people import derived, grid, tokens
from matching.people.models import Block, Profile
from matching.people.preferences import TRAIT_COLUMNS, TRAITS, Traits, suit_each_other

MEASURED = 500
LIST_LENGTH = 1000
STALE_SHARE = 0.2
# With `mixed_activity`: the share of people last here within each span of days, and the share with photos.
DAYS_AWAY = {(0, 13): 0.35, (15, 89): 0.25, (91, 1500): 0.4}
WITH_PHOTOS = 0.8
PREVIEW = (1080, 1440, "TEHV6nWB2ypyoJadR*.7kCMdnjS#")
MODELS = ("first", "second")

Ids = NDArray[np.int64]
Columns = dict[str, NDArray[Any]]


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


def fixed_columns(columns: Container[str]) -> dict[str, Any]:
    """What a profile needs besides these. Each has a bio, and by default was here just now and has photos."""
    now = timestamp(datetime.now(UTC))
    fixed = {"bio": "Invented for a benchmark. " * 4, "created_at": now, "last_active": now}
    fixed["photo_keys"] = _three_photos()
    fixed["photo_previews_json"] = msgspec.json.encode(dict.fromkeys(_three_photos().split(), PREVIEW)).decode()
    fixed = {name: value for name, value in fixed.items() if name not in columns}
    blank = Profile()
    for field in Profile._meta.concrete_fields:
        if field.attname not in columns and not field.has_db_default():
            fixed.setdefault(field.attname, getattr(blank, field.attname))
    return fixed


def store_people(columns: Columns) -> None:
    """Write `invent`'s people to SQL."""
    fixed = fixed_columns(columns)
    for start in range(0, len(columns["id"]), 50_000):
        rows = zip(*(column[start : start + 50_000].tolist() for column in columns.values()), strict=True)
        with transaction.atomic():
            insert_many(Profile, [*columns, *fixed], ((*row, *fixed.values()) for row in rows))


def traits_of(columns: Columns) -> Traits:
    columns = {"badge": np.zeros_like(columns["id"])} | columns
    return np.rec.fromarrays([columns[name] for name in TRAIT_COLUMNS], dtype=TRAITS).view(np.ndarray)


def analyse() -> None:
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE" if connection.vendor == "postgresql" else "ANALYZE")


class City:
    def __init__(
        self, size: int, density: Path | None, *, mixed_activity: bool = False, more: Columns | None = None
    ) -> None:
        self.random = np.random.default_rng(2)
        self.columns = _invent_city(self.random, size, density) | (more or {})
        if mixed_activity:
            self.columns |= _activity(size)
        self.traits = traits_of(self.columns)
        self.active = self.columns["status"] == "active"
        self._unmeasured = iter(range(1, MEASURED + 1))
        store_people(self.columns)
        pairs = self.random.permutation(np.arange(MEASURED + 1, size + 1))[: size // 2].reshape(-1, 2).tolist()
        now = timestamp(datetime.now(UTC))
        with transaction.atomic():
            insert_many(Block, ["blocker_id", "blocked_id", "created_at"], ((*pair, now) for pair in pairs))
        analyse()
        repair.rebuild_indexes(force=True, report=lambda _: None)
        self.models = [blend.open_model(name).pk for name in MODELS]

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


def invent(random: np.random.Generator, places: grid.Floats) -> Columns:
    """A person at each latitude and longitude, with ids from 1."""
    size = len(places)
    gender = random.choice([1, 2, 4], size, p=[0.49, 0.49, 0.02])
    age = random.triangular(19, 29, 52, size).astype(int)
    public_ids = np.array([public_id(pk) for pk in range(1, size + 1)])
    columns: Columns = {
        "id": np.arange(1, size + 1),
        "public_id": public_ids,
        "external_id": public_ids,
        "name": np.char.add("Invented ", np.arange(1, size + 1).astype("U8")),
        "status": random.choice(["active", "paused"], size, p=[0.95, 0.05]),
        "gender": gender,
        "birth_date": _born(age * 365.25 + random.integers(2, 360, size)),
        "seeks": np.where((random.random(size) < 0.9) & (gender < 4), 3 - gender, random.integers(1, 8, size)),
        "min_age": np.maximum(18, age - random.integers(3, 11, size)),
        "max_age": age + random.integers(3, 11, size),
        "max_distance_km": random.choice([10, 25, 50], size, p=[0.2, 0.4, 0.4]),
        "latitude": places[:, 0],
        "longitude": places[:, 1],
    }
    return columns | derived.derive(columns)


def _three_photos() -> str:
    return " ".join(public_id(2**32 - n) for n in (1, 2, 3))


def _activity(size: int) -> Columns:
    random, now = np.random.default_rng(5), datetime.now(UTC)
    spans = random.choice(list(DAYS_AWAY), size, p=list(DAYS_AWAY.values()))
    days = random.uniform(spans[:, 0], spans[:, 1])
    days[:MEASURED] = 0
    return {
        "last_active": np.array([timestamp(now - timedelta(days=away)) for away in days.tolist()]),
        "photo_keys": np.where(random.random(size) < WITH_PHOTOS, _three_photos(), ""),
    }


def _born(days_ago: Any) -> NDArray[np.str_]:
    return np.asarray(np.datetime64("today") - np.asarray(days_ago, dtype=int), dtype="U10")


def _invent_city(random: np.random.Generator, size: int, density: Path | None) -> Columns:
    if density:
        with density.open() as file:
            cells = np.array([[row["lat"], row["lon"], row["users"]] for row in csv.DictReader(file)], dtype=float)
        places = random.choice(cells[:, :2], size, p=cells[:, 2] / cells[:, 2].sum())
        places += random.uniform(-0.005, 0.005, (size, 2))
    else:
        places = (40.75, -73.98) + random.normal(size=(size, 2)) * random.choice([0.015, 0.07], (size, 1))
    # The first people are the ones measured. They are central and easy to please, so that 20,000 can suit them.
    places[:MEASURED] = places[np.abs(places - np.median(places, axis=0)).max(axis=1) < 0.05][:MEASURED]
    columns, gender = invent(random, places), 1 + np.arange(MEASURED) % 2
    easy = {"status": "active", "gender": gender, "seeks": 3 - gender, "birth_date": _born(31.5 * 365)}
    for name, value in (easy | {"min_age": 21, "max_age": 45, "max_distance_km": 25}).items():
        columns[name][:MEASURED] = value
    return columns | derived.derive(columns)
