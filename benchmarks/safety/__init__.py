"""What screening stops, what it holds by mistake, and what it costs."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.servers import product, progress

PARTS = ("growth", "cost", "texts", "week")
CHECKS_OFF = {
    "CMB_CHECKS_OFF": "contact_details,copies,pasting,barred_photos,throwaway,reports",
    "CMB_LIKES_CEILING": "0",
    "CMB_CARDS_CEILING": "0",
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--texts", type=Path, metavar="FILE", help="ordinary profile texts, one a line")
    parser.add_argument("--only", choices=PARTS, action="append", help="run just this part")
    parser.add_argument("--sqlite", action="store_true", help="use the embedded database instead of PostgreSQL")


def run(options: Namespace) -> Iterator[Figure]:
    parts = options.only or PARTS
    os.environ |= {"CMB_LIKES_CEILING": "", "CMB_CARDS_CEILING": ""}  # The defaults, which other benchmarks raise.
    with product(postgres=not options.sqlite):
        from benchmarks.safety import cost, ordinary, week

        if "growth" in parts:
            yield from cost.growth()
        if "cost" in parts:
            yield from cost.requests(CHECKS_OFF, quick=options.quick)
        if "texts" in parts and options.texts:
            yield from ordinary.held(options.texts, quick=options.quick)
        elif "texts" in parts:
            progress("no --texts FILE, so the share of ordinary texts held is not measured")
        if "week" in parts:
            yield from week.compare(CHECKS_OFF["CMB_CHECKS_OFF"].split(","), quick=options.quick)
