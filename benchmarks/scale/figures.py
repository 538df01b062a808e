import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from pathlib import Path
from statistics import median
from typing import Any

from django.db import connection
from django.db.models import Model

from benchmarks.feed import postgres_alone, published
from benchmarks.feed.city import Member, analyse
from benchmarks.feed.contest import OURS, PAGE, POSTGRES, PUBLISHED
from benchmarks.figures import Figure
from benchmarks.load import Visitor, arrive, request
from benchmarks.scale import memory
from benchmarks.scale.spike import Spike
from benchmarks.scale.world import World
from benchmarks.servers import progress, running, web_server
from cmb.queue.registry import queue_names
from cmb.redis.client import get_bulk_client
from matching.decisions.models import Decision
from matching.feed.deck import Deck
from matching.learning.jobs import refill_for_noon
from matching.people.models import Profile
from matching.staff.figures.rollup import roll_up

SMALL = 15_000
DECISIONS_EACH = 4
# A new worker would start their periodic jobs at once. This also leaves out the noon notification.
QUEUES_LEFT_OUT = ("figures", "noon", "training")


def measure(quick: bool, cities: Path | None) -> Iterator[Figure]:
    size, crowd, seconds = (45_000, 400, 1.5) if quick else (1_500_000, 1500, 6)
    world = World(size, cities)
    redis: Any = get_bulk_client()
    redis.config_set("slowlog-log-slower-than", 500)
    redis.config_set("slowlog-max-len", 10_000_000)
    longest = 0.0

    def note_longest_command() -> None:
        nonlocal longest
        # Reading and emptying the log are slow, and are not the product's.
        entries = [entry for entry in redis.slowlog_get(-1) if not entry["command"].startswith(b"SLOWLOG")]
        for entry in sorted(entries, key=itemgetter("duration"))[-3:]:
            progress(f"Redis took {entry['duration'] / 1000:.1f} ms for {entry['command'][:80]}")
            longest = max(longest, entry["duration"] / 1000)
        redis.slowlog_reset()

    with web_server() as url:
        world.grow(SMALL)
        small = _feed_latency(url, world.visitors(crowd // 4))
        progress(f"Growing to {size:,} people")
        world.grow(size)
        members = world.visitors(crowd)
        large = _feed_latency(url, members[: crowd // 4])
        for kind, ours, theirs in zip(("dealing included", "deck ready"), large, small, strict=True):
            yield Figure.within(
                f"Median feed at {size:,} people against {SMALL:,}, {kind}", "ms", ours, theirs, times=1.5
            )

        spike = Spike(url, members, world.matches, seconds)
        queues = [f"--queue={name}" for name in queue_names() if name not in QUEUES_LEFT_OUT]
        with running([sys.executable, "-m", "cmb", "worker", *queues]):
            time.sleep(3)  # Its start is not part of the spike.
            ours, undealt = spike.highest_rate(OURS, dealt=True), spike.highest_rate(OURS)
        note_longest_command()
        published.store_places(world.columns)
        for member in members:
            published.store_member(member)
        postgres_alone.store_members(members)
        analyse()
        name = "Noon spike held with p99 under 100 ms"
        theirs = spike.highest_rate(PUBLISHED)
        yield Figure.rate(f"{name}, against the published design", "requests/s", ours, theirs, times=2)
        yield Figure.rate("The same with no deck dealt ahead", "requests/s", undealt, theirs, times=2)
        yield Figure(f"{name}, beside PostgreSQL alone", "requests/s", ours, spike.highest_rate(POSTGRES))
    redis.slowlog_reset()  # The baselines' commands are not ours.

    yield from memory.per_person(world)
    yield Figure(f"Full rebuild, {size:,} people", "s", _time_command("rebuild"))
    note_longest_command()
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
    note_longest_command()
    yield Figure.at_most("Longest Redis command or script", "ms", longest, 10)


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
