"""Matches in a simulated market, accuracy on real decisions, the nightly run, and scoring on demand."""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.figures import Figure
from benchmarks.ranking.world import MARKETS, ONE_SIDED, OURS, SEEDS, TRUE_CHANCES, TWO_SIDED
from benchmarks.servers import product, progress

PARTS = ("market", "accuracy", "scoring", "nightly")
# Our matches, as a multiple of each baseline's.
TARGETS = {ONE_SIDED[0]: 1.5, TWO_SIDED: 1.2, TRUE_CHANCES: 0.95}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--decisions", type=Path, help="real decisions in both directions, for match_auc")
    counts = range(1, len(SEEDS) + 1)
    parser.add_argument("--seeds", type=int, choices=counts, default=len(SEEDS), help="of each market (default: all)")
    parser.add_argument(
        "--on-arrays", action="store_true", help="deal the markets by a faster copy of the feed's rules"
    )
    parser.add_argument("--only", choices=PARTS, help="run one part")


def run(options: argparse.Namespace) -> Iterator[Figure]:
    parts = [options.only] if options.only else PARTS
    if "market" in parts:
        yield from _markets(options)
    if parts == ["market"]:
        return
    with product():
        from benchmarks.ranking import accuracy, nightly, scoring

        if "accuracy" in parts and options.decisions:
            yield from accuracy.figures(options.decisions)
        elif "accuracy" in parts:
            progress("match_auc needs --decisions FILE")
        if "scoring" in parts:
            yield from scoring.figures()
        if "nightly" in parts:
            yield from nightly.figures(quick=options.quick)


def _markets(options: argparse.Namespace) -> Iterator[Figure]:
    """In a process with servers of its own. A quick market is too small to be held to a target."""
    command = [sys.executable, "-m", "benchmarks.ranking.market", "--policies", OURS, *TARGETS]
    command += ["--on-arrays"] if options.on_arrays else []
    command += ["--people", "120", "--cards", "4"] if options.quick else ["--seeds", *map(str, SEEDS[: options.seeds])]
    for market in ["even"] if options.quick else MARKETS:
        progress(f"market: {market}")
        lines = subprocess.check_output([*command, "--markets", market]).splitlines()
        for figure in market_figures(market, list(map(json.loads, lines))):
            yield replace(figure, target=None, met=None) if options.quick else figure


def market_figures(market: str, results: list[dict[str, Any]]) -> Iterator[Figure]:
    """Means over the seeds, and the least and greatest ratio on any one."""

    def by_seed(policy: str, what: str) -> NDArray[np.float64]:
        return np.array([result[what] for result in results if result["policy"] == policy], float)

    for policy, times in TARGETS.items():
        ours, theirs = by_seed(OURS, "matches"), by_seed(policy, "matches")
        name, ratios = f"{market} market, against {policy}", ours / theirs
        spread = f"{ratios.min():.2f}x to {ratios.max():.2f}x by seed"
        yield Figure.rate(f"Matches in 30 days, {name} ({spread})", "matches", ours.mean(), theirs.mean(), times=times)
        shares = (by_seed(one, "percent_matched").mean() for one in (OURS, policy))
        yield Figure(f"People with a match, {name}", "%", next(shares), next(shares))
