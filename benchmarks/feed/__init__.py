"""The feed beside the published design, PostgreSQL alone and version 0.1.0; its memory, loaders and attributes."""

import argparse
import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.feed import attributes
from benchmarks.figures import Figure
from benchmarks.servers import product

PARTS = ("postgresql", "release", "swipes", "sqlite", "loaders", "attributes")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--density", type=Path, help="a CSV of lat, lon, users that says where in the city people are")
    parser.add_argument("--only", choices=PARTS, help="run one part")


def run(options: argparse.Namespace) -> Iterator[Figure]:
    for part in [options.only] if options.only else PARTS:
        if part == "loaders":
            from benchmarks.loaders import feed_figures

            yield from feed_figures(options)
            continue
        if part == "attributes":
            yield from attributes.figures(options.quick, options.density)
            continue
        # A process can set Django up for one database only.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            yield from process.submit(_on_database, part, options.quick, options.density).result()


def _on_database(part: str, quick: bool, density: Path | None) -> list[Figure]:
    with product(postgres=part != "sqlite", settings="benchmarks.feed.settings"):
        from benchmarks.feed import figures, release, swiping

        measure = {"postgresql": figures.on_postgresql, "release": release.first_feed, "sqlite": figures.on_sqlite}
        measure["swipes"] = swiping.beside_release
        return list(measure[part](quick, density))
