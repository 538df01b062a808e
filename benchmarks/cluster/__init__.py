"""Three Cluster primaries: the fullest one's share of memory, and the busiest one's share of commands."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.replicated import client_of, redis_cluster
from benchmarks.servers import product


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--cities", type=Path, help="a CSV of latitude, longitude, population that says where people are"
    )
    parser.add_argument("--only", choices=["world", "city"], help="run just this part")


def run(options: argparse.Namespace) -> Iterator[Figure]:
    with redis_cluster() as nodes, product(redis_url=nodes[0].url.replace("redis", "redis+cluster", 1)):
        from benchmarks.cluster import shares

        primaries = [client_of(node) for node in nodes]
        scale, visits = (0.04, 200) if options.quick else (1, 500)
        if options.only != "world":
            places = shares.one_city(int(500_000 * scale))
            yield from shares.measure(f"One city of {len(places):,}", places, visits, primaries)
        if options.only != "city":
            places = shares.many_cities(int(1_500_000 * scale), options.cities)
            yield from shares.measure(f"{len(places):,} people", places, visits, primaries)
