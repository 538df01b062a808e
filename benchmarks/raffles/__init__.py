"""Raffle tickets beside layouts A and B on the same store, and beside PostgreSQL alone."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from benchmarks.figures import Figure
from benchmarks.servers import product

PARTS = ["tickets", "fairness", "http", "loading"]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--entries-each", type=int, default=5, help="entries for each entrant (default: 5)")


def run(options: Namespace) -> Iterator[Figure]:
    with product():
        from benchmarks.raffles import fairness, loading, over_http, tickets

        if "fairness" in options.only:
            yield from fairness.figures()
        if "http" in options.only:
            yield from over_http.figures(300 if options.quick else 1000)
        if "loading" in options.only:
            for figure in loading.figures(30_000 if options.quick else 100_000, options.entries_each):
                yield figure.unjudged_if(options.quick)
        if "tickets" in options.only:
            yield from tickets.figures(options.entries_each, quick=options.quick)
