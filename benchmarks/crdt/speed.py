"""Each workload runs on both sides in turn, three times, on the same Redis servers. The median counts."""

import heapq
import random
import statistics
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from time import perf_counter

import msgspec

from benchmarks.crdt.clients import Client, OverHttp, ScriptPerTuple
from benchmarks.crdt.load import Tuple, arrive, drive, request, tuples_body
from benchmarks.crdt.nodes import Node, farm_of
from benchmarks.crdt.programs import OURS, Programs, on_granian
from benchmarks.figures import Figure
from benchmarks.servers import wait_until
from crdt import Config, Store

WITHOUT_ROSHI = "baseline: a pipelined script call per tuple"
_MANY = 64  # connections
Side = int | Client  # the port of a server, or something to call


class Bench:
    def __init__(self, nodes: list[Node], scale: int) -> None:
        self.nodes = nodes
        self.farm = farm_of(*nodes)
        self._scale = scale
        self._random = random.Random(5)
        self._loader = Store(Config(self.farm, write_quorum="100%", read_timeout=60))

    def requests(self, roshi: Programs | None) -> Iterator[Figure]:
        scale, store = self._scale, Store(self.farm)
        where = "1 cluster" if len(self.nodes) == 1 else f"{len(self.nodes)} clusters"
        with ExitStack() as stack:
            ours = stack.enter_context(OURS.serve(self.farm)).port
            served: list[Side]
            called: list[Side]
            if roshi:
                theirs = stack.enter_context(roshi.serve(self.farm)).port
                served, called = [ours, theirs], [store, OverHttp(theirs)]
                batch_label = f"over HTTP, {where} (baseline: Roshi)"
                call_label = f"from Python, {where} (baseline: Roshi over HTTP)"
            else:
                served = called = [store, ScriptPerTuple(self.nodes)]
                batch_label = call_label = f"from Python, {where} ({WITHOUT_ROSHI})"

            # The targets are set against Roshi. Against the stand-in, a ratio is only shown.
            rate = Figure.rate if roshi else _without_target
            rates = self._inserts(served, 30 * scale, 1000, lambda batch, _: batch // 5, clients=4)
            yield rate(f"Insert 1,000 tuples under one key {batch_label}", "tuples/s", *rates, times=2.5)
            rates = self._inserts(served, 30 * scale, 1000, lambda batch, n: batch // 20 * 1000 + n, clients=4)
            yield rate(f"Insert 1,000 tuples over 1,000 keys {batch_label}", "tuples/s", *rates, times=1.5)
            rates = self._selects(served, 100 * scale, 100, clients=4)
            yield rate(f"Merged select of 100 keys {batch_label}", "selects/s", *rates, times=2)
            rates = self._inserts(called, 700 * scale, 1, lambda batch, _: batch % 1000, clients=1)
            yield rate(f"Single insert {call_label}", "calls/s", *rates, times=2)
            yield rate(f"Single select {call_label}", "calls/s", *self._selects(called, 700 * scale, 1, 1), times=2)

            ports = [ours, stack.enter_context(on_granian(self.farm)).port, *([theirs] if roshi else [])]
            yield from self._singles(ports, where)
            if roshi:
                yield from self._pages([ours, theirs], batch_label)
                rates = self._deletes([ours, theirs], 20 * scale, 1000, clients=4)
                yield Figure.rate(f"Delete 1,000 tuples over 1,000 keys {batch_label}", "tuples/s", *rates, times=2)

    def _singles(self, ports: list[int], where: str) -> Iterator[Figure]:
        """`ports` are ours, granian's and perhaps Roshi's."""
        count, sides = 3000 * self._scale, list[Side](ports)
        inserts = [request("POST", tuples_body([self._tuple(n % 1000)])) for n in range(count // 2)]
        selects = [request("GET", msgspec.json.encode([_key(n % 1000)])) for n in range(count // 2)]
        for verb, measure, paced in (
            ("insert", lambda: self._inserts(sides, count, 1, lambda batch, _: batch % 1000, _MANY), inserts),
            ("select", lambda: self._selects(sides, count, 1, _MANY), selects),
            ("delete", lambda: self._deletes(ports, count, 1, _MANY), None),
        ):
            ours, granian, *roshi = measure()  # type: ignore[no-untyped-call]
            label = f"Single {verb} over HTTP, {where}"
            yield Figure.rate(f"{label} (baseline: the same app on granian)", "requests/s", ours, granian, times=1.3)
            if roshi:
                yield Figure.rate(f"{label} (baseline: Roshi)", "requests/s", ours, roshi[0], times=2)
            if roshi and paced:
                p99s = _medians(partial(_p99, paced, roshi[0] / 2), [ports[0], ports[2]])
                yield Figure.within(f"{label}, p99 at half of Roshi's top rate (baseline: Roshi)", "ms", *p99s, times=1)

    def _pages(self, ports: list[int], label: str) -> Iterator[Figure]:
        self._reset(20)
        stored = [self._tuple(n % 20) for n in range(20 * 6000)]
        self._loader.insert(stored)
        scores = sorted((score for key, _, score in stored if key == _key(0)), reverse=True)
        for name, offset, limit, count, times in (
            ("Select at offset 5,000", 5000, 10, 300, 1),
            ("Select a page of 1,000", 0, 1000, 50, 2),
        ):
            query = f"offset={offset}&limit={limit}"
            for port in ports:
                reply = msgspec.json.decode(OverHttp(port).call("GET", f"/?{query}", msgspec.json.encode([_key(0)])))
                shown = [record["score"] for record in reply["records"][_key(0).decode()]]
                _check(shown == scores[offset : offset + limit], "a select gave a wrong answer")
            # With fewer connections than keys, requests in flight seldom ask for the same page.
            encoded = [request("GET", msgspec.json.encode([_key(n % 20)]), query) for n in range(count * self._scale)]
            rates = _medians(partial(_rate, encoded, 16), ports)
            yield Figure.rate(f"{name} {label}", "selects/s", *rates, times=times)

    def _deletes(self, ports: list[int], batches: int, size: int, clients: int) -> list[float]:
        """Of members that are live."""
        stored = [self._tuple(n % 1000) for n in range(batches * size)]
        encoded = [request("DELETE", tuples_body(stored[at : at + size])) for at in range(0, len(stored), size)]
        last_key, last_member, _ = stored[-1]
        emptied = Counter(dict.fromkeys((key for key, _, _ in stored), 0))

        def once(port: int) -> float:
            self._reset(1000)
            self._loader.insert(stored)
            began = perf_counter()
            _send_all(port, encoded, clients)
            for node in self.nodes:
                wait_until(partial(node.client.zscore, last_key + b"-", last_member), "the last delete")
            seconds = perf_counter() - began
            for node in self.nodes:
                wait_until(partial(_holds, node, emptied), "every delete")
            return len(stored) / seconds

        return _medians(once, ports)

    def walks(self, roshi: Programs | None) -> Iterator[Figure]:
        """Programs are timed from start to exit."""
        keys = 15_000 * self._scale
        self._reset(keys)
        self._loader.insert(self._tuple(n % keys) for n in range(10 * keys))
        live = {name: pairs for name, pairs in self.nodes[0].contents().items() if name.endswith(b"+")}
        sides: list[Callable[[], None]] = [
            partial(OURS.walk, self.farm),
            partial(roshi.walk, self.farm) if roshi else ScriptPerTuple(self.nodes).walk,
        ]
        for state in ("in sync", "refilling one"):
            rates = []
            for walk in sides:
                if state != "in sync":
                    self.nodes[-1].client.flushall()
                began = perf_counter()
                walk()
                rates.append(keys / (perf_counter() - began))
                _check(live.items() <= self.nodes[-1].contents().items(), "a walk left a cluster incomplete")
            label = f"Walk three clusters, {state} ({'baseline: Roshi' if roshi else WITHOUT_ROSHI})"
            yield (Figure.rate if roshi else _without_target)(label, "keys/s", *rates, times=3)

    def _inserts(
        self, sides: list[Side], batches: int, size: int, key_of: Callable[[int, int], int], clients: int
    ) -> list[float]:
        work = [[self._tuple(key_of(batch, n)) for n in range(size)] for batch in range(batches)]
        sizes = Counter(key for batch in work for key, _, _ in batch)
        encoded = [request("POST", tuples_body(batch)) for batch in work]
        last_key, last_member, _ = work[-1][-1]

        def once(side: Side) -> float:
            self._reset(len(sizes))
            began = perf_counter()
            if isinstance(side, int):
                _send_all(side, encoded, clients)
            else:
                for batch in work:
                    side.insert(batch)
            for node in self.nodes:  # a cluster beyond the quorum may still be catching up
                wait_until(partial(node.client.zscore, last_key + b"+", last_member), "the last write")
            seconds = perf_counter() - began
            for node in self.nodes:
                wait_until(partial(_holds, node, sizes), "every write")
            return batches * size / seconds

        return _medians(once, sides)

    def _selects(self, sides: list[Side], selects: int, size: int, clients: int) -> list[float]:
        self._reset(1000)
        stored = [self._tuple(n % 1000) for n in range(50_000)]
        self._loader.insert(stored)
        work = [[_key(n) for n in self._random.sample(range(1000), size)] for _ in range(selects)]
        encoded = [request("GET", msgspec.json.encode(keys), "coalesce=true" * (size > 1)) for keys in work]
        for keys in work[:5]:
            wanted = set(keys)
            right = heapq.nlargest(10, (item for item in stored if item[0] in wanted), key=lambda item: item[2])
            for side in sides:
                client = OverHttp(side) if isinstance(side, int) else side
                _check(list(client.select_merged(keys)) == right, "a select gave a wrong answer")

        def once(side: Side) -> float:
            began = perf_counter()
            if isinstance(side, int):
                _send_all(side, encoded, clients)
            else:
                for keys in work:
                    side.select_merged(keys)
            return selects / (perf_counter() - began)

        return _medians(once, sides)

    def _reset(self, keys: int) -> None:
        """Every other key has a tombstone, as keys in use do."""
        for node in self.nodes:
            node.client.flushall()
        self._loader.delete((_key(n), b"gone", 1.0) for n in range(0, keys, 2))

    def _tuple(self, key: int) -> Tuple:
        return _key(key), b"event:%016x" % self._random.getrandbits(64), round(self._random.uniform(1.7e9, 1.8e9), 3)


def _key(number: int) -> bytes:
    return b"timeline:%d" % number


def _holds(node: Node, sizes: Counter[bytes]) -> bool:
    pipeline = node.client.pipeline(transaction=False)
    for key in sizes:
        pipeline.zcard(key + b"+")
    return bool(pipeline.execute() == list(sizes.values()))


def _send_all(port: int, requests: Sequence[bytes], clients: int) -> None:
    _check(set(drive(port, requests, clients)) == {200}, "a request failed")


def _rate(requests: Sequence[bytes], clients: int, port: int) -> float:
    began = perf_counter()
    _send_all(port, requests, clients)
    return len(requests) / (perf_counter() - began)


def _p99(requests: Sequence[bytes], per_second: float, port: int) -> float:
    return 1000 * statistics.quantiles(arrive(port, requests, _MANY, per_second), n=100)[-1]


def _without_target(figure: str, unit: str, ours: float, baseline: float, *, times: float) -> Figure:
    return Figure(figure, unit, ours, baseline)


def _medians[S](once: Callable[[S], float], sides: list[S]) -> list[float]:
    rounds = [[once(side) for side in sides] for _ in range(3)]
    return [statistics.median(rates) for rates in zip(*rounds, strict=True)]


def _check(holds: bool, otherwise: str) -> None:
    if not holds:
        raise AssertionError(otherwise)
