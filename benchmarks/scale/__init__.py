"""1.5 million people: the noon spike, latency against a small service, memory, a rebuild and a nightly run."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.servers import product


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--cities", type=Path, help="a CSV of latitude, longitude, population that says where people are"
    )


def run(options: argparse.Namespace) -> Iterator[Figure]:
    with product(settings="benchmarks.feed.settings"):
        from benchmarks.scale.figures import measure

        yield from measure(options.quick, options.cities)
