"""The same city with and without attributes, each a service in a process of its own. They take turns."""

import multiprocessing
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.figures import Figure
from benchmarks.servers import product, progress

VILLAGE = 5000  # Enough of each gender for 50 decisions a person.

# In each process.
_servers = ExitStack()
_services: list[Any] = []


def figures(quick: bool, density: Path | None) -> Iterator[Figure]:
    if not quick:
        yield from _measure(200_000, 3, density)
        return
    # In a small city, fixed costs outweigh what the targets are about.
    for figure in _measure(20_000, 2, density):
        yield replace(figure, target=None, met=None)


def _measure(people: int, rounds: int, density: Path | None) -> Iterator[Figure]:
    with ExitStack() as stack:
        ours, plain, village = (
            stack.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))) for _ in range(3)
        )
        both = ours, plain
        for process in (*both, village):
            stack.callback(process.submit, _stop)
        progress(f"Inventing {people:,} people, with attributes and without")
        starting = [process.submit(_start, people, density, process is ours) for process in both]
        # A village trains first, so that neither side is timed compiling its loops.
        village.submit(_start, VILLAGE, None, False).result()
        village.submit(_call, "compile_loops").result()
        village.submit(_stop).result()
        _all(starting)

        def in_turn(method: str) -> list[Any]:
            return [process.submit(_call, method).result() for process in both]

        with_them, without = in_turn("redis_bytes_each")
        yield Figure.at_most("Redis memory that 20 attributes add per person", "B", with_them - without, 64)

        visitors = ours.submit(_call, "choose_visitors").result()
        _all([process.submit(_call, "admit", visitors) for process in both])
        in_turn("visits")
        mine, theirs = map(median, zip(*(in_turn("visits") for _ in range(rounds)), strict=True))
        yield Figure.within("Whole visits with attributes against none", "ms per 20 cards", mine, theirs, times=1.15)

        yield from ours.submit(_call, "rare_wishes", rounds).result()

        progress("Storing decisions for the nightly run")
        _all([process.submit(_call, "prepare_night") for process in both])
        mine, theirs = in_turn("night")
        yield Figure.within("Nightly run with attributes against none", "s", mine, theirs, times=1.25)


def _all(running: list[Future[Any]]) -> None:
    for one in running:
        one.result()


def _start(people: int, density: Path | None, with_attributes: bool) -> None:
    _servers.enter_context(product(settings="benchmarks.feed.settings"))
    from benchmarks.feed.attributes.service import Service

    _services.append(Service(people, density, with_attributes, _servers))


def _call(method: str, *arguments: Any) -> Any:
    return getattr(_services[0], method)(*arguments)


def _stop() -> None:
    _servers.close()
