"""The spike at its plainest: an outside model's lists, short histories, and no contacts or dealbreakers."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.feed import postgres_alone, published
from benchmarks.feed.city import Member, analyse
from benchmarks.feed.contest import OURS, POSTGRES, PUBLISHED
from benchmarks.figures import Figure
from benchmarks.scale.slow_log import SlowLog
from benchmarks.scale.spike import Design, Spike, forget_visits, our_backlog, our_worker, run_periodic_jobs
from benchmarks.scale.storing import execute
from benchmarks.scale.world import World
from benchmarks.servers import progress, web_server


def measure(quick: bool, cities: Path | None) -> Iterator[Figure]:
    size, crowd = (45_000, 200) if quick else (1_500_000, 1500)
    run_periodic_jobs()
    progress(f"Inventing {size:,} people")
    world = World(size, cities)
    world.grow(size, with_lists=False)
    members = world.visitors(crowd)
    published.store_places(world.columns)
    postgres_alone.store_members(members)
    analyse()
    execute("CHECKPOINT")
    with web_server() as url:
        spike, slow_log = Spike(url, members, world.matches, quick), SlowLog()
        with our_worker():
            ours = spike.highest_rate(Design(OURS, forget_visits, our_backlog))
        yield slow_log.figure("in the plain spike").unjudged_if(quick)
        for name, design, times in (
            ("the published design", Design(PUBLISHED, _reset_published), 1.6),
            ("PostgreSQL alone", Design(POSTGRES), 1),
        ):
            yield spike.figure(f"Plain spike, against {name}", ours, spike.highest_rate(design), times=times)


def _reset_published(members: Sequence[Member]) -> None:
    for member in members:
        published.store_member(member)
