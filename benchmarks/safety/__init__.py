"""What screening stops, what it holds by mistake, and what it costs."""

import os
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.servers import product, progress

PARTS = ("growth", "cost", "texts", "week")
CHECKS_OFF = {
    "CMB_CHECKS_OFF": "contact_details,copies,pasting,barred_photos,throwaway,reports,bursts",
    "CMB_LIKES_CEILING": "0",
    "CMB_CARDS_CEILING": "0",
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--texts", type=Path, metavar="FILE", help="ordinary profile texts, one a line")
    parser.add_argument("--only", choices=PARTS, action="append", help="run just this part")
    parser.add_argument("--sqlite", action="store_true", help="use the embedded database instead of PostgreSQL")


def run(options: Namespace) -> Iterator[Figure]:
    parts = options.only or PARTS
    lines = options.texts.read_text(encoding="utf-8-sig").splitlines() if options.texts else []
    texts = [line for line in lines if line.strip()]
    os.environ |= {"CMB_LIKES_CEILING": "", "CMB_CARDS_CEILING": ""}  # The defaults, which other benchmarks raise.
    with product(postgres=not options.sqlite), ProcessPoolExecutor(1, get_context("spawn")) as beside:
        from benchmarks.safety import cost, ordinary, week

        if "growth" in parts:
            yield from cost.growth()
        if "cost" in parts:
            yield from cost.requests(CHECKS_OFF, quick=options.quick)
        # Nothing is timed from here on, so the two weeks can run at once.
        baseline = beside.submit(_unscreened_week, options, texts) if "week" in parts else None
        if "texts" in parts and texts:
            yield from ordinary.held(texts, quick=options.quick)
        elif "texts" in parts:
            progress("no --texts FILE, so the share of ordinary texts held is not measured")
        if baseline:
            progress("a week with the checks on, beside one with them off")
            yield from week.compare(week.live(texts, quick=options.quick), baseline.result(), quick=options.quick)


def _unscreened_week(options: Namespace, texts: list[str]) -> Counter[str]:
    os.environ |= CHECKS_OFF
    with product(postgres=not options.sqlite):
        from benchmarks.safety import week

        return week.live(texts, quick=options.quick).reached
