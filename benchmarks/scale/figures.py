"""Latency against a small service, memory, a rebuild and a nightly run."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import median

from django.db import connection
from django.db.models import Model

from benchmarks.feed.city import Member, analyse
from benchmarks.feed.contest import OURS, PAGE
from benchmarks.figures import Figure
from benchmarks.load import Visitor, arrive, request
from benchmarks.scale import memory
from benchmarks.scale.slow_log import SlowLog
from benchmarks.scale.world import World
from benchmarks.servers import progress, web_server
from cmb.redis.client import get_bulk_client
from matching.decisions.models import Decision
from matching.feed.deck import Deck
from matching.learning.jobs import refill_for_noon
from matching.people.models import Profile
from matching.staff.figures.rollup import roll_up

SMALL = 15_000
DECISIONS_EACH = 4


def measure(quick: bool, cities: Path | None) -> Iterator[Figure]:
    size, crowd = (45_000, 400) if quick else (1_500_000, 1500)
    world, slow_log = World(size, cities), SlowLog()
    with web_server() as url:
        world.grow(SMALL)
        small = _feed_latency(url, world.visitors(crowd // 4))
        progress(f"Growing to {size:,} people")
        world.grow(size)
        members = world.visitors(crowd)
        large = _feed_latency(url, members[: crowd // 4])
        for kind, ours, theirs in zip(("dealing included", "deck ready"), large, small, strict=True):
            name = f"Median feed at {size:,} people against {SMALL:,}, {kind}"
            yield Figure.within(name, "ms", ours, theirs, times=1.5).unjudged_if(quick)

    yield from memory.per_person(world)
    yield Figure(f"Full rebuild, {size:,} people", "s", _time_command("rebuild"))
    slow_log.read()
    world.add_decisions(DECISIONS_EACH)
    analyse()
    for model in (Profile, Decision):
        yield Figure(f"PostgreSQL per {model._meta.verbose_name}, with indexes", "B", _bytes_per_row(model))
    yield Figure(f"Nightly run, {size:,} people, {size * DECISIONS_EACH:,} decisions", "s", _time_command("train"))
    people = [str(member.pk) for member in members]
    refill_for_noon(people[:1])  # Loads the numerical code.
    yield Figure(
        "A member's refill and deal, with a trained model", "ms", 1000 * _time(refill_for_noon, people) / crowd
    )
    yield Figure("The hourly figures for staff", "s", _time(roll_up))
    yield slow_log.figure("in a rebuild and a nightly run").unjudged_if(quick)


def _feed_latency(url: str, members: Sequence[Member]) -> tuple[float, float]:
    """Milliseconds for each member's first request and for their second, on a server that is otherwise idle."""

    def read(member: Member) -> Visitor:
        yield request(f"{OURS}/feed/?limit={PAGE}", member.token)

    analyse()
    arrive(url, map(read, members[-16:]), 1000)  # Opens the server's connections.
    for member in members:
        Deck(get_bulk_client(), member.pk).discard()
    first, second = (1000 * median(arrive(url, map(read, members), 50)) for _ in range(2))
    return first, second


def _bytes_per_row(model: type[Model]) -> float:
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_total_relation_size(%s)", [model._meta.db_table])
        return float(cursor.fetchone()[0]) / model._default_manager.count()


def _time_command(name: str) -> float:
    progress(f"Running cmb {name}")
    return _time(lambda: subprocess.run([sys.executable, "-m", "cmb", name], check=True, stdout=sys.stderr))


def _time(work: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started
