"""The feed's figures, on whichever database Django has been set up with."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.feed import memory, postgres_alone, published
from benchmarks.feed.city import City, Member, analyse
from benchmarks.feed.contest import OURS, POSTGRES, PUBLISHED, Contest
from benchmarks.figures import Figure
from benchmarks.servers import progress, running, web_server

PEOPLE = 200_000
# (seen from the top of their lists, others seen)
HISTORIES = [(0, 0), (50, 0), (200, 0), (400, 100), (600, 400), (900, 1100), (900, 4100), (900, 19_100)]


def on_postgresql(quick: bool, density: Path | None) -> Iterator[Figure]:
    for figure in _against_baselines(quick, density):
        yield figure.unjudged_if(quick)  # One short round is too noisy.
    yield memory.recommendation_bytes()
    yield from memory.seen_filter(200_000)


def _against_baselines(quick: bool, density: Path | None) -> Iterator[Figure]:
    progress(f"Inventing {PEOPLE:,} people")
    city = City(PEOPLE, density)
    each = 2 if quick else 8
    mixed = _mixed_members(city, quick)
    newcomers = [city.member(recommended=False) for _ in range(each)]
    kinds = {
        "new member": ([city.member() for _ in range(each)], 1),
        "top 900 seen": ([city.member(top=900) for _ in range(each)], 2),
        "nearest 20,000 seen": ([city.member(nearest=20_000) for _ in range(each)], 2),
    }
    by_kind = [member for members, _ in kinds.values() for member in members]
    published.store_places(city.columns)
    for member in mixed + newcomers:
        published.store_member(member)
    postgres_alone.store_members(by_kind)
    analyse()

    with _contest(quick) as contest:
        for suffix in ("", ", with mutual friends"):
            if suffix:
                progress("Adding contacts")
                contest.add_contacts(city, mixed + newcomers + by_kind)
            ours, theirs = contest.compare(contest.ready_feed, mixed, OURS, PUBLISHED)
            yield Figure.rate(f"Feed of 20 against the published design{suffix}", "requests/s", ours, theirs, times=3)
            ours, theirs = contest.compare(contest.visits, mixed, OURS, PUBLISHED)
            yield Figure.rate(f"Whole visits against the published design{suffix}", "cards/s", ours, theirs, times=2)
            ours, theirs = contest.compare(contest.first_feed, newcomers, OURS, PUBLISHED)
            yield Figure.cost(f"First feed against the published design{suffix}", "ms", ours, theirs, times=10)
            for kind, (members, times) in kinds.items():
                for contender in (OURS, POSTGRES):
                    contest.check_first_page(contender, members)
                ours, theirs = contest.compare(contest.visits, members, OURS, POSTGRES)
                name = f"Whole visits against PostgreSQL alone, {kind}{suffix}"
                yield Figure.rate(name, "cards/s", ours, theirs, times=2 if suffix else times)
        yield from _writes(contest, mixed, "PostgreSQL")


def on_sqlite(quick: bool, density: Path | None) -> Iterator[Figure]:
    city = City(PEOPLE, density)
    mixed = _mixed_members(city, quick)
    with _contest(quick) as contest:
        yield Figure("Feed of 20 on SQLite", "requests/s", contest.compare(contest.ready_feed, mixed, OURS)[0])
        yield from _writes(contest, mixed, "SQLite")


def _mixed_members(city: City, quick: bool) -> list[Member]:
    return [city.member(top=top, others=others) for top, others in HISTORIES * (1 if quick else 2)]


@contextmanager
def _contest(quick: bool) -> Iterator[Contest]:
    with running([sys.executable, "-m", "cmb", "worker"]), web_server() as url:
        yield Contest(url, seconds=0.5 if quick else 1.5, rounds=1 if quick else 3)


def _writes(contest: Contest, members: list[Member], database: str) -> Iterator[Figure]:
    decisions, reports = contest.writes(members)
    yield Figure(f"Decisions on {database}", "requests/s", decisions)
    yield Figure(f"Reports of 20 seen on {database}", "requests/s", reports)
