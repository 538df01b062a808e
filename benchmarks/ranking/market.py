"""Prints a line of JSON for the 30 days of each market, seed and policy."""

import argparse
import json
import logging
from itertools import product as combinations

from threadpoolctl import threadpool_limits

from benchmarks.ranking.world import MARKETS, POLICIES, Population
from benchmarks.servers import product


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--markets", nargs="+", choices=MARKETS, default=MARKETS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--policies", nargs="+", choices=POLICIES, default=POLICIES)
    parser.add_argument("--people", type=int, default=600)
    parser.add_argument("--cards", type=int, default=10, help="decided on in each visit")
    parser.add_argument("--on-arrays", action="store_true", help="deal cards by a faster copy of the feed's rules")
    options = parser.parse_args()
    with product(postgres=False):
        from benchmarks.ranking.simulation import create_profiles, simulate

        logging.disable(logging.INFO)
        create_profiles(Population(MARKETS[0], 0, options.people))
        for seed, market, policy in combinations(options.seeds, options.markets, options.policies):
            population = Population(market, seed, options.people)
            with threadpool_limits(1):
                outcome = simulate(population, policy, options.cards, on_arrays=options.on_arrays)
            print(json.dumps({"market": market, "seed": seed, "policy": policy} | outcome), flush=True)


if __name__ == "__main__":
    main()
