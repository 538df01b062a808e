"""Matches in a simulated market, accuracy on real decisions, the nightly run, and scoring on demand."""

import argparse
import itertools
import json
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.figures import Figure
from benchmarks.ranking.world import BASELINES, MIXES, OURS
from benchmarks.servers import product, progress

PARTS = ("market", "accuracy", "scoring", "nightly")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--decisions", type=Path, help="real decisions in both directions, for match_auc")
    parser.add_argument("--seeds", type=int, default=2, help="markets of each mix (default: 2)")
    parser.add_argument("--only", choices=PARTS, help="run one part")


def run(options: argparse.Namespace) -> Iterator[Figure]:
    parts = [options.only] if options.only else PARTS
    if "market" in parts:
        yield from market_figures(_simulate(options))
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
            yield from nightly.figures(20_000 if options.quick else 200_000)


def _simulate(options: argparse.Namespace) -> list[dict[str, object]]:
    """Each market has a process and servers of its own. Nothing here is timed, so two run at once."""

    def simulate(policies: str, mix: str, seed: int) -> list[dict[str, object]]:
        progress(f"market: {mix}, seed {seed}, {policies}")
        size = ["--people", "300", "--cards", "6"] if options.quick else []
        command = [sys.executable, "-m", "benchmarks.ranking.market", mix, str(seed), *policies.split(), *size]
        return list(map(json.loads, subprocess.check_output(command).splitlines()))

    mixes, seeds = (["even"], [0]) if options.quick else (list(MIXES), range(options.seeds))
    runs = itertools.product([" ".join([OURS, BASELINES[0]]), " ".join(BASELINES[1:])], mixes, seeds)
    with ThreadPoolExecutor(2) as pool:
        return [result for results in pool.map(lambda one: simulate(*one), runs) for result in results]


def market_figures(results: list[dict[str, object]]) -> Iterator[Figure]:
    """The baseline of a mix is whichever policy made the most matches in it."""
    outcomes = defaultdict(list)
    for result in results:
        outcomes[result["mix"], result["policy"]].append((result["matches"], result["percent_matched"]))
    mean = {key: np.array(runs, float).mean(axis=0) for key, runs in outcomes.items()}
    for mix in dict.fromkeys(mix for mix, _ in mean):
        best = max((mean[mix, policy][0], policy) for policy in BASELINES)[1]
        (matches, share), (best_matches, best_share) = mean[mix, OURS], mean[mix, best]
        yield Figure.rate(
            f"Matches in 30 days, {mix} market, against {best}", "matches", matches, best_matches, times=1.5
        )
        yield Figure(f"People with a match, {mix} market, against {best}", "%", share, best_share)
