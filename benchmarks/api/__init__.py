"""Every endpoint, for a new member and for one with 20,000 decisions, 1,000 matches and 10,000 messages."""

import json
import os
import re
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from benchmarks.api.provider import identity_providers
from benchmarks.figures import Figure
from benchmarks.servers import product, progress, web_server


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--sqlite", action="store_true", help="use the embedded database instead of PostgreSQL")
    parser.add_argument("--only", default="", metavar="REGEX", help="only the operations whose name matches")


def run(options: Namespace) -> Iterator[Figure]:
    with identity_providers() as providers:
        os.environ["BENCHMARK_IDENTITY_PROVIDERS"] = json.dumps(providers)
        with product(postgres=not options.sqlite, settings="benchmarks.api.settings"):
            from benchmarks.api import calls, history, timing

            progress("inventing a town")
            town = history.Town()
            yield timing.signing_in(town.heavy)
            with web_server(workers=1) as url:
                for operation in calls.CALLS:
                    if re.search(options.only, operation):
                        yield from timing.compare(town, url, operation, quick=options.quick)
            if not options.only:
                yield timing.erasing(town.heavy)
