"""The job queue beside Huey, Dramatiq and Celery; when deep; when idle; and while its workers are killed."""

from argparse import Namespace
from collections.abc import Iterator

from benchmarks.figures import Figure
from benchmarks.servers import product


def run(options: Namespace) -> Iterator[Figure]:
    with product(postgres=False):
        from benchmarks.queue import depth, idle, kills, throughput

        yield from throughput.figures(jobs=3_000 if options.quick else 10_000, rounds=1 if options.quick else 3)
        for figure in depth.figures(deep=200_000 if options.quick else 1_000_000):
            yield figure.unjudged_if(options.quick)
        yield from idle.figures(seconds=2 if options.quick else 10)
        yield from kills.figures(jobs=20_000 if options.quick else 100_000)
