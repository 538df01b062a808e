"""python -m benchmarks.ranking.market MIX SEED POLICY… prints a line of JSON for each policy's 30 days."""

import argparse
import json
import logging

from benchmarks.ranking.world import BASELINES, MIXES, OURS
from benchmarks.servers import product


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mix", choices=MIXES)
    parser.add_argument("seed", type=int)
    parser.add_argument("policies", nargs="+", choices=[OURS, *BASELINES])
    parser.add_argument("--people", type=int, default=600)
    parser.add_argument("--cards", type=int, default=10, help="decided on in each visit")
    options = parser.parse_args()
    with product(postgres=False):
        from benchmarks.ranking.simulation import Simulation

        logging.disable(logging.INFO)
        simulation = Simulation(options.mix, options.seed, options.people, options.cards)
        for policy in options.policies:
            outcome = {"mix": options.mix, "seed": options.seed, "policy": policy} | simulation.run(policy)
            print(json.dumps(outcome), flush=True)


if __name__ == "__main__":
    main()
