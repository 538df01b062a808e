"""One of three clusters is killed, frozen or emptied in the middle of a stream of writes."""

import random
import statistics
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from time import perf_counter

from benchmarks.crdt.clients import OverHttp
from benchmarks.crdt.load import drive, request, tuples_body
from benchmarks.crdt.nodes import Node, farm_of
from benchmarks.crdt.programs import OURS
from benchmarks.figures import Figure

KEYS = [b"key:%d" % n for n in range(200)]


@contextmanager
def _emptied(node: Node) -> Iterator[None]:
    node.client.flushall()
    yield


def run(nodes: list[Node], scale: int) -> Iterator[Figure]:
    faults = {"killed": Node.killed, "frozen": Node.frozen, "emptied": _emptied}
    for victim, (name, fault) in zip(nodes, faults.items(), strict=True):
        yield from _survive(nodes, victim, name, fault, 4500 * scale)
    yield _pace_while_frozen(nodes, 3000 * scale)


def _survive(
    nodes: list[Node], victim: Node, name: str, fault: Callable[[Node], AbstractContextManager[None]], count: int
) -> Iterator[Figure]:
    rng, farm, third = random.Random(name), farm_of(*nodes), count // 3
    writes = [
        (
            rng.random() < 0.3,
            [(rng.choice(KEYS), b"m%d" % rng.randrange(200), float(rng.randrange(50))) for _ in range(5)],
        )
        for _ in range(count)
    ]
    encoded = [request("DELETE" if deleted else "POST", tuples_body(tuples)) for deleted, tuples in writes]
    for node in nodes:
        node.client.flushall()
    with OURS.serve(farm, "-farm.repair.strategy=NoRepairs") as server, ExitStack() as outage:
        events = {third: lambda: outage.enter_context(fault(victim)), 2 * third: outage.close}
        statuses = drive(server.port, encoded, 16, events)
        shown = set(OverHttp(server.port).select_merged(KEYS, limit=100_000))

    model: dict[tuple[bytes, bytes], tuple[float, bool]] = {}
    for deleted, tuples in writes:
        for key, member, score in tuples:
            model[key, member] = max((score, deleted), model.get((key, member), (score, deleted)))
    live = {(*element, score) for element, (score, deleted) in model.items() if not deleted}
    stored = {(key + (b"-" if deleted else b"+"), member, score) for (key, member), (score, deleted) in model.items()}
    OURS.walk(farm)
    astray = sum(
        len(stored ^ {(set_name, *pair) for set_name, pairs in node.contents().items() for pair in pairs})
        for node in nodes
    )
    label = f"One cluster of three {name}"
    yield Figure.at_most(f"{label}: writes refused", "requests", sum(status != 200 for status in statuses), 0)
    yield Figure.at_most(f"{label}: lost or revived in a select", "members", len(shown ^ live), 0)
    yield Figure.at_most(f"{label}: lost or differing after one walk", "entries", astray, 0)


def _pace_while_frozen(nodes: list[Node], count: int) -> Figure:
    encoded = [request("POST", tuples_body([(KEYS[n % len(KEYS)], b"m%d" % n, 1.0)])) for n in range(count)]
    with OURS.serve(farm_of(*nodes)) as server:

        def rate(state: AbstractContextManager[None]) -> float:
            for node in nodes:
                node.client.flushall()
            with state:
                began = perf_counter()
                accepted = drive(server.port, encoded, 16).count(200)
                seconds = perf_counter() - began
            OverHttp(server.port).select_merged([b"none"])  # returns once every cluster has caught up
            return accepted / seconds

        rounds = [(rate(nodes[0].frozen()), rate(nullcontext())) for _ in range(5)]
    frozen, healthy = map(statistics.median, zip(*rounds, strict=True))
    label = "One cluster of three frozen: writes (baseline: all healthy)"
    return Figure.rate(label, "requests/s", frozen, healthy, times=0.9)
