"""Breaks each part of a running service under mixed load, then checks what its clients were told."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from benchmarks.faults.nuisances import NUISANCES
from benchmarks.faults.rig import FAULTS, running_rig
from benchmarks.figures import Figure


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--only", action="extend", nargs="+", choices=[*NUISANCES, *FAULTS], help="run these faults")


def run(options: Namespace) -> Iterator[Figure]:
    with running_rig() as rig:
        from benchmarks.faults.trial import Trial  # It uses models, which exist only inside the rig.

        yield from Trial(rig, seconds=1.5 if options.quick else 10).run(options.only or [*NUISANCES, *FAULTS])
