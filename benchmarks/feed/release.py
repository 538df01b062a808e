"""A newcomer's first feed beside version 0.1.0's, in a city where many are long gone or have no photo.

0.1.0 is taken from Git and serves the same PostgreSQL and Redis, where its index and decks have keys of their own.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

import msgspec
import numpy as np

from benchmarks.feed.city import City, Member, pk_of
from benchmarks.feed.contest import OURS, PAGE
from benchmarks.feed.figures import PEOPLE
from benchmarks.figures import Figure
from benchmarks.load import Visitor, drive, request
from benchmarks.release import extract_release
from benchmarks.servers import progress, web_server
from cmb.redis.client import get_bulk_client
from cmb.redis.keys import delete_matching
from cmb.sql import timestamp

WARM_UP_ROUNDS = 3
_INDEX = "import django; django.setup(); from matching.people import indexing; indexing.rebuild()"


def first_feed(quick: bool, density: Path | None) -> Iterator[Figure]:
    progress(f"Inventing {PEOPLE:,} people of mixed activity")
    city = City(PEOPLE, density, mixed_activity=True)
    members = [city.member(recommended=False) for _ in range(8)]
    recent = city.columns["last_active"] > timestamp(datetime.now(UTC) - timedelta(days=14))
    prominent = set(city.columns["id"][recent & (city.columns["photo_keys"] != "")].tolist())
    with web_server() as ours, _release_server() as theirs:
        rounds = [
            (_milliseconds(ours, members, prominent), _milliseconds(theirs, members, None))
            for _ in range(WARM_UP_ROUNDS + (9 if quick else 31))
        ]
        if not any(get_bulk_client().scan_iter("deck:{*", count=5000)):
            raise RuntimeError("The baseline's server did not run 0.1.0")
    now, before = (median(times) for times in zip(*rounds[WARM_UP_ROUNDS:], strict=True))
    yield Figure.within("First feed against 0.1.0, in a city of mixed activity", "ms", now, before, times=1.2)


@contextmanager
def _release_server() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder, chdir(extract_release(Path(folder))):
        subprocess.run([sys.executable, "-c", _INDEX], check=True)
        with web_server({"PYTHONPATH": folder}) as url:
            yield url


def _milliseconds(url: str, members: list[Member], among: set[int] | None) -> float:
    for pattern in ("deck:*", "seen:*"):
        delete_matching(get_bulk_client(), pattern)
    return 1000 * float(np.mean([1 / drive(url, [_visit(member, among)]) for member in members]))


def _visit(member: Member, among: set[int] | None) -> Visitor:
    cards = msgspec.json.decode((yield request(f"{OURS}/feed/?limit={PAGE}", member.token)))["results"]
    people = set(map(pk_of, cards))
    if len(people) != PAGE or not people <= member.showable or (among is not None and not people <= among):
        raise RuntimeError(f"Member {member.pk} got a wrong page")
