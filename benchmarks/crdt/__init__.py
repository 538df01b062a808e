"""The set store beside Roshi, on the same Redis servers; then its behaviour when a cluster fails."""

import argparse
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from benchmarks.crdt import faults, history
from benchmarks.crdt.nodes import Node
from benchmarks.crdt.programs import Programs
from benchmarks.crdt.speed import Bench
from benchmarks.figures import Figure


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--roshi", type=_roshi_in, metavar="PATH", help="folder holding roshi-server and roshi-walker")
    parser.add_argument("--only", choices=["speed", "faults"], help="run one half")


def run(options: argparse.Namespace) -> Iterator[Figure]:
    scale = 1 if options.quick else 3
    with ExitStack() as stack:
        nodes = [stack.enter_context(Node()) for _ in range(3)]
        if options.only != "faults":
            yield from _speed(nodes, scale, options.roshi)
        if options.only != "speed":
            yield from faults.run(nodes, scale)
            yield from history.run(nodes, scale)


def _speed(nodes: list[Node], scale: int, roshi: Programs | None) -> Iterator[Figure]:
    for clusters in (nodes[:1], nodes):
        yield from Bench(clusters, scale).requests(roshi)
    yield from Bench(nodes, scale).walks(roshi)


def _roshi_in(folder: str) -> Programs:
    for name in ("roshi-server", "roshi-walker"):
        if not Path(folder, name).is_file():
            raise argparse.ArgumentTypeError(f"{folder} has no {name}")
    return Programs.roshi(Path(folder).resolve())
