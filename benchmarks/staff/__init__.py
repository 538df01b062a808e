"""Every admin page on a large service beside the same page on a small one; then the table loaders and exports."""

import argparse
import multiprocessing
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection
from typing import NamedTuple

import httpx

from benchmarks.figures import Figure
from benchmarks.servers import product, progress, web_server

SMALL = 2000
DECISIONS_EACH = 50


class Service(NamedTuple):
    url: str
    session: str
    # Per page, its path and some text that a right answer has.
    pages: dict[str, tuple[str, str]]
    roll_up_seconds: float


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--only", choices=["pages", "loaders"], help="run one part")


def run(options: argparse.Namespace) -> Iterator[Figure]:
    if options.only != "loaders":
        yield from _page_figures(*((20_000, 5) if options.quick else (200_000, 21)))
    if options.only != "pages":
        from benchmarks.loaders import staff_figures

        yield from staff_figures(options)


def _page_figures(people: int, rounds: int) -> Iterator[Figure]:
    with _service(people) as large, _service(SMALL) as small, httpx.Client(timeout=60) as client:
        progress("Timing the pages")
        for name in large.pages:
            # In turn, so that whatever else the machine does falls on both. The first round warms up.
            turns = [[_milliseconds(client, service, name) for service in (large, small)] for _ in range(rounds + 1)]
            ours, baseline = map(statistics.median, zip(*turns[1:], strict=True))
            yield Figure.within(f"{name}, {people:,} people against {SMALL:,}", "ms", ours, baseline, times=2)
        yield Figure(f"hourly roll-up, {people * DECISIONS_EACH:,} decisions in 60 days", "s", large.roll_up_seconds)


def _milliseconds(client: httpx.Client, service: Service, name: str) -> float:
    path, expected = service.pages[name]
    started = time.perf_counter()
    response = client.get(service.url + path, headers={"Cookie": f"sessionid={service.session}"})
    elapsed = time.perf_counter() - started
    if response.status_code != 200 or expected not in response.text:
        raise AssertionError(f"{path} answered {response.status_code}, or without {expected!r}")
    return elapsed * 1000


@contextmanager
def _service(people: int) -> Iterator[Service]:
    """In a process of its own, since a process can set Django up for one database only."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(people, theirs))
    process.start()
    theirs.close()
    try:
        yield ours.recv()
    finally:
        ours.close()
        process.join()


def _serve(people: int, parent: Connection) -> None:
    with product():
        from benchmarks.staff import pages, seeding

        progress(f"Inventing {people:,} people and {people * DECISIONS_EACH:,} decisions")
        session, seconds = seeding.seed(people, DECISIONS_EACH)
        with web_server(workers=1) as url:
            parent.send(Service(url, session, pages.every_page(), seconds))
            parent.poll(None)  # Until the parent closes its end.
