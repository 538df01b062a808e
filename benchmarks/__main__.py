"""python -m benchmarks NAME [--quick] [--json]"""

import argparse
import importlib
import signal
import sys
from pathlib import Path


def main() -> None:
    names = sorted(path.parent.name for path in Path(__file__).parent.glob("*/__init__.py"))
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Run the product beside its baselines.")
    parser.add_argument("name", choices=names)
    parser.add_argument("--quick", action="store_true", help="smaller data; ends within two minutes")
    parser.add_argument("--json", action="store_true", help="print a line of JSON per figure")
    chosen = next((argument for argument in sys.argv[1:] if argument in names), None)
    benchmark = importlib.import_module(f"benchmarks.{chosen or parser.parse_args().name}")
    if hasattr(benchmark, "add_arguments"):
        benchmark.add_arguments(parser)
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # So that its servers are stopped.
    for figure in benchmark.run(options):
        print(figure.as_json() if options.json else figure.as_text(), flush=True)


if __name__ == "__main__":
    main()
