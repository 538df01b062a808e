"""Clients write and read while a replicated cluster is in trouble. Every read is checked against the writes."""

import random
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

from benchmarks.crdt import failovers
from benchmarks.crdt.clients import OverHttp
from benchmarks.crdt.load import tuples_body
from benchmarks.crdt.nodes import Node
from benchmarks.crdt.programs import OURS
from benchmarks.figures import Figure

_CLIENTS, _KEYS_EACH = 8, 8
KEYS = [b"history:%d" % n for n in range(_CLIENTS * _KEYS_EACH)]

Element = tuple[bytes, bytes]
State = tuple[float, bool]  # score, deleted
Scene = Callable[[list[bytes]], AbstractContextManager[failovers.Trouble]]


@dataclass
class History:
    """Of one client, which alone writes its keys, and with ever higher scores."""

    keys: list[bytes]
    acknowledged: dict[bytes, dict[bytes, State]] = field(default_factory=dict)
    unsure: dict[Element, list[State]] = field(default_factory=dict)  # refused since, and so perhaps applied
    writes: int = 0
    refused: int = 0
    lost: set[Element] = field(default_factory=set)
    returned: set[Element] = field(default_factory=set)

    def wrote(self, key: bytes, member: bytes, state: State, *, acknowledged: bool) -> None:
        if acknowledged:
            self.writes += 1
            self.acknowledged.setdefault(key, {})[member] = state
            self.unsure.pop((key, member), None)
        else:
            self.refused += 1
            self.unsure.setdefault((key, member), []).append(state)

    def saw(self, key: bytes, shown: dict[bytes, float]) -> None:
        for member, state in self.acknowledged.get(key, {}).items():
            allowed = [None if deleted else score for score, deleted in (state, *self.unsure.get((key, member), ()))]
            if shown.get(member) not in allowed:
                (self.returned if state[1] else self.lost).add((key, member))


def run(nodes: list[Node], scale: int) -> Iterator[Figure]:
    """The name, the scene, the other clusters, and whether requests may be refused."""
    trials: list[tuple[str, Scene, list[Node], bool]] = [
        ("Sentinel fails over one cluster of three", failovers.sentinel_failover, nodes[:2], False),
        ("Sentinel fails over the only cluster", failovers.sentinel_failover, [], True),
        ("A Redis Cluster, one of three, loses a primary", failovers.cluster_failover, nodes[:2], False),
        ("A Redis Cluster, one of three, is resharded", failovers.resharding, nodes[:2], False),
        ("A Redis Cluster, the only one, is resharded", failovers.resharding, [], False),
    ]
    for name, scene, others, may_refuse in trials:
        for node in others:
            node.client.flushall()
        with scene(KEYS) as trouble:
            histories = _live_through(trouble, others, 0.5 * scale)
        refused = sum(history.refused for history in histories)
        yield Figure.at_least(f"{name}: acknowledged", "writes", sum(history.writes for history in histories), 100)
        if may_refuse:
            yield Figure(f"{name}: refused", "requests", refused)
        else:
            yield Figure.at_most(f"{name}: refused", "requests", refused, 0)
        yield Figure.at_most(f"{name}: lost", "members", sum(len(history.lost) for history in histories), 0)
        yield Figure.at_most(f"{name}: returned", "members", sum(len(history.returned) for history in histories), 0)


def _live_through(trouble: failovers.Trouble, others: list[Node], calm: float) -> list[History]:
    farm, over = ";".join([trouble.cluster, *(node.address for node in others)]), threading.Event()
    histories = [History(KEYS[n::_CLIENTS]) for n in range(_CLIENTS)]
    with OURS.serve(farm) as server, ThreadPoolExecutor(_CLIENTS) as pool:
        clients = [pool.submit(_keep_calling, server.port, history, over) for history in histories]
        try:
            time.sleep(calm)
            trouble.happen()
            time.sleep(calm)
        finally:
            over.set()
        for client in clients:
            client.result()
    shown = failovers.read_afresh(farm, KEYS)
    for history in histories:
        for key in history.keys:
            history.saw(key, {member: score for (its_key, member), score in shown.items() if its_key == key})
    return histories


def _keep_calling(port: int, history: History, over: threading.Event) -> None:
    rng, client, score = random.Random(history.keys[0]), OverHttp(port), 0.0
    while not over.is_set():
        score += 1
        key = rng.choice(history.keys)
        if rng.random() < 0.2:
            try:
                history.saw(key, {member: its for _, member, its in client.select_merged([key], limit=100_000)})
            except RuntimeError:
                history.refused += 1
            continue
        # Half the keys never get a tombstone. Most members are written once, so no later write hides a loss.
        known = list(history.acknowledged.get(key, ()))
        member = rng.choice(known) if known and rng.random() < 0.4 else b"m%d" % score
        deleted = member in known and history.keys.index(key) % 2 == 0 and rng.random() < 0.7
        try:
            client.call("DELETE" if deleted else "POST", "/", tuples_body([(key, member, score)]))
        except RuntimeError:
            history.wrote(key, member, (score, deleted), acknowledged=False)
        else:
            history.wrote(key, member, (score, deleted), acknowledged=True)
