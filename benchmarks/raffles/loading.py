"""Invented raffles, and `load_entries` beside a plain csv-and-bulk_create loader."""

import csv
import random
import time
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.db import transaction
from django.utils import timezone

from benchmarks.figures import Figure
from raffles.lifecycle import schedule
from raffles.models import Entrant, Entry, Kind, Raffle, SourceKind
from raffles.tickets import indexing


def open_raffle(slug: str, triggers: int, kind: Kind = Kind.LOADED, **fields: Any) -> Raffle:
    now = timezone.now()
    terms = {"rules": "Invented.", "opens_at": now, "closes_at": now + timedelta(days=1)}
    raffle = Raffle.objects.create(slug=slug, title=slug, source_kind=SourceKind.SECRET, **terms | fields)
    raffle.prizes.create(name="A prize", quantity=100)
    for number in range(triggers):
        raffle.triggers.create(key=f"t{number}", label="A trigger", kind=kind, weight=1 + number)
    return schedule.publish(raffle.pk, "benchmark")


def write_file(size: int, entries_each: int) -> Path:
    chance, path = random.Random(size), Path(settings.DATA_DIR, f"{size}.csv")
    rows = [f"guest{n // entries_each},t{n % entries_each},{chance.randint(1, 25)}\n" for n in range(size)]
    chance.shuffle(rows)
    path.write_text("bundle,trigger,weight\n" + "".join(rows))
    return path


def load(path: Path, raffle: Raffle) -> None:
    call_command("load_entries", path, raffle=raffle.slug, verbosity=0)
    raffle.refresh_from_db()


def load_plainly(path: Path, raffle: Raffle) -> None:
    """It checks nothing, and fills the same tables and sets."""
    with path.open() as file:
        rows = list(csv.DictReader(file))
    triggers = {trigger.key: trigger for trigger in raffle.triggers.all()}
    entrants = {
        bundle: Entrant(raffle=raffle, bundle=bundle, counts=True) for bundle in {row["bundle"] for row in rows}
    }
    for row in rows:
        entrant = entrants[row["bundle"]]
        entrant.earned = entrant.tickets = entrant.tickets + int(row["weight"])
    same = {"raffle_id": raffle.pk, "live": True, "version": indexing.new_version()}
    with transaction.atomic():
        Entrant.objects.bulk_create(entrants.values(), 2000)
        entries = (
            Entry(entrant=entrants[row["bundle"]], trigger=triggers[row["trigger"]], weight=int(row["weight"]), **same)
            for row in rows
        )
        Entry.objects.bulk_create(entries, 2000)
    indexing.rebuild(raffle.pk)
    raffle.refresh_from_db()


def figures(size: int, entries_each: int) -> Iterator[Figure]:
    load(write_file(10, entries_each), open_raffle("warm-up", entries_each))
    path, rates, totals = write_file(size, entries_each), [], set()
    for loader in (load, load_plainly):
        raffle = open_raffle(loader.__name__, entries_each)
        started = time.perf_counter()
        loader(path, raffle)
        rates.append(size / (time.perf_counter() - started))
        totals.add(indexing.sets_of(raffle).totals())
    if len(totals) != 1 or totals.pop().entries != size:
        raise RuntimeError("The loaders disagree")
    yield Figure.rate(f"load_entries, {size:,} rows, against csv and bulk_create", "rows/s", *rates, times=2)
