"""A newcomer's first feed beside version 0.1.0's, in a city where many are long gone or have no photo."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

import msgspec
import numpy as np

from benchmarks.feed.city import City, Member, pk_of
from benchmarks.feed.contest import OURS, PAGE
from benchmarks.feed.figures import PEOPLE
from benchmarks.feed.twin import Service, release_twin
from benchmarks.figures import Figure
from benchmarks.load import Visitor, drive, request
from benchmarks.servers import progress, web_server
from cmb.redis.client import get_bulk_client
from cmb.sql import timestamp

WARM_UP_ROUNDS = 3


def first_feed(quick: bool, density: Path | None) -> Iterator[Figure]:
    progress(f"Inventing {PEOPLE:,} people of mixed activity")
    city = City(PEOPLE, density, mixed_activity=True)
    members = [city.member(recommended=False) for _ in range(8)]
    recent = city.columns["last_active"] > timestamp(datetime.now(UTC) - timedelta(days=14))
    prominent = set(city.columns["id"][recent & (city.columns["photo_keys"] != "")].tolist())
    with release_twin(city, members, with_worker=False) as theirs, web_server() as url:
        ours = Service(url, get_bulk_client())
        rounds = [
            (_milliseconds(ours, members, prominent), _milliseconds(theirs, members, None))
            for _ in range(WARM_UP_ROUNDS + (9 if quick else 31))
        ]
    now, before = (median(times) for times in zip(*rounds[WARM_UP_ROUNDS:], strict=True))
    yield Figure.within("First feed against 0.1.0, in a city of mixed activity", "ms", now, before, times=1.2)


def _milliseconds(service: Service, members: list[Member], among: set[int] | None) -> float:
    service.forget("deck:*", "seen:*")
    return 1000 * float(np.mean([1 / drive(service.url, [_visit(member, among)]) for member in members]))


def _visit(member: Member, among: set[int] | None) -> Visitor:
    cards = msgspec.json.decode((yield request(f"{OURS}/feed/?limit={PAGE}", member.token)))["results"]
    people = set(map(pk_of, cards))
    if len(people) != PAGE or not people <= member.showable or (among is not None and not people <= among):
        raise RuntimeError(f"Member {member.pk} got a wrong page")
