"""1.5 million people: two noon spikes, latency against a small service, memory, a rebuild and a nightly run."""

import argparse
import importlib
import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.servers import product

# Each part's module, which has `measure`.
PARTS = {"noon": "noon.figures", "spike": "plain_spike", "size": "figures"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--cities", type=Path, help="a CSV of latitude, longitude, population that says where people are"
    )
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS), help="run these parts")


def run(options: argparse.Namespace) -> Iterator[Figure]:
    for part in options.only:
        # A process can set Django up for one database only.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            yield from process.submit(_measure, part, options.quick, options.cities).result()


def _measure(part: str, quick: bool, cities: Path | None) -> list[Figure]:
    with product(settings="benchmarks.feed.settings"):
        return list(importlib.import_module(f"benchmarks.scale.{PARTS[part]}").measure(quick, cities))
