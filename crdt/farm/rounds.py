"""A round sends commands about some keys to some clusters, and waits until enough of them have answered."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from time import monotonic
from typing import Any

from crdt.errors import Unavailable
from crdt.farm.clusters import Cluster, RedisCluster
from crdt.farm.migrating import names_several_sets, run_set_by_set
from crdt.farm.scripts import Argument, command
from crdt.farm.session import Session
from crdt.wire.endpoints import Endpoint
from crdt.wire.link import Call
from crdt.wire.reactors import Signal, wake

# Given keys that one command may hold: the commands to send, each with the keys that it covers.
Builder = Callable[[Cluster, list[bytes]], Iterable[tuple[list[bytes], bytes]]]

ITEMS_PER_SCRIPT = 1000  # keeps a script short, and Lua's unpack within its limit
_ROUND_BYTES = 1700  # what stays in memory while one cluster has yet to answer
_MAX_REDIRECTIONS = 6
_ASKING = command(b"ASKING")
_CLUSTER_SLOTS = command(b"CLUSTER", b"SLOTS")
_REDIRECTION = re.compile(r"(MOVED|ASK) [0-9]+ (.*):([0-9]{1,5})")


class Part(Call):
    __slots__ = ("cluster", "endpoint", "keys", "place", "redirections")

    cluster: Cluster
    endpoint: Endpoint
    keys: list[bytes]
    place: int
    redirections: int


class Round:
    __slots__ = (
        "_due",
        "_enough",
        "_failed",
        "_session",
        "_signal",
        "_tracked",
        "_writes",
        "answers",
        "complete",
        "errors",
        "first_at",
    )

    def __init__(self, session: Session, *, writes: bool = False, tracked: bool = False) -> None:
        self._tracked = tracked
        self._writes = writes
        self.answers: dict[Cluster, list[Part]] = {}
        self.complete: list[Cluster] = []  # those that answered every part, in order of arrival
        self.errors: list[Part] = []
        self.first_at = 0.0
        self._session = session
        self._due: dict[Cluster, int] = {}
        self._failed: set[Cluster] = set()
        self._enough = 0
        self._signal: Signal | None = None

    def send(self, clusters: Iterable[Cluster], keys: list[bytes], build: Builder, gap: float = 0.0) -> Round:
        """A round takes one `send` for each cluster. `gap` staggers a cluster's shards."""
        built: dict[int, list[tuple[int, list[bytes], bytes]]] = {}
        for cluster in clusters:
            if (commands := built.get(cluster.layout)) is None:
                commands = built[cluster.layout] = [
                    (place, covered, packed)
                    for place, group in cluster.place(keys)
                    for covered, packed in build(cluster, group)
                ]
            if isinstance(cluster, RedisCluster) and cluster.claim_mapping():
                _map_slots(self._session, cluster)
            self.answers[cluster] = []
            self._due[cluster] = len(commands)
            for turn, (place, covered, packed) in enumerate(commands):
                part = Part(packed, self._finish)
                part.cluster, part.keys, part.place, part.redirections = cluster, covered, place, 0
                part.writes = self._writes
                if not turn:
                    part.size += _ROUND_BYTES
                if gap and turn and cluster.layout:
                    self._session.loop.call_later(gap * turn, partial(self._dispatch, part))
                else:
                    self._dispatch(part)
        return self

    def wait(self, enough: int = 0, timeout: float | None = None) -> Signal:
        """Until `enough` clusters have answered in full, or nothing is outstanding. 0 waits for them all."""
        self._enough = enough
        signal = self._signal = self._session.loop.create_future()
        if not self._due or 0 < enough <= len(self.complete):
            signal.set_result(None)
        elif timeout is not None:
            self._session.loop.call_later(timeout, partial(wake, signal))
        return signal

    def short(self, keys: list[bytes], needed: int) -> list[bytes]:
        """The keys that fewer than `needed` clusters answered for, once nothing is outstanding."""
        if len(self.complete) >= needed:
            return []
        failures = Counter(key for _, key in {(part.cluster, key) for part in self.errors for key in part.keys})
        return [key for key in keys if len(self.answers) - failures[key] < needed]

    def require(self, keys: list[bytes], needed: int, action: str) -> None:
        if self.short(keys, needed):
            total = len(self._session.clusters)
            raise Unavailable(f"{action} needs {needed} of {total} clusters, and fewer answered ({self.causes()}).")

    def causes(self) -> str:
        return "; ".join(list(dict.fromkeys(f"{part.endpoint}: {part.error}" for part in self.errors))[:5])

    def _dispatch(self, part: Part, endpoint: Endpoint | None = None) -> None:
        part.endpoint = endpoint or part.cluster.endpoint(part.place)
        self._session.link(part.endpoint, self._tracked).send(part)

    def _finish(self, part: Part) -> None:
        cluster = part.cluster
        if part.error is None:
            self.answers[cluster].append(part)
            self.first_at = self.first_at or monotonic()
        elif isinstance(cluster, RedisCluster) and self._redirect(cluster, part, part.error):
            return
        else:
            self.errors.append(part)
            self._failed.add(cluster)
        part.finish = id  # breaks the cycle, so that a round is freed without the garbage collector
        self._due[cluster] -= 1
        if not self._due[cluster]:
            del self._due[cluster]
            if cluster not in self._failed:
                self.complete.append(cluster)
            if self._signal and (not self._due or 0 < self._enough <= len(self.complete)):
                wake(self._signal)

    def _redirect(self, cluster: RedisCluster, part: Part, error: str) -> bool:
        if part.redirections == _MAX_REDIRECTIONS:
            return False
        part.redirections += 1
        part.error, part.repeated = None, False
        if (redirection := _REDIRECTION.fullmatch(error)) and int(redirection[3]) < 2**16:
            node = cluster.node(redirection[2], int(redirection[3]), told_by=part.endpoint)
            if redirection[1] == "MOVED":
                cluster.moved(part.place, node)
            else:
                self._session.link(node).send(Call(_ASKING, id))
            self._dispatch(part, node)
        elif error.startswith("TRYAGAIN") and names_several_sets(part.command):
            self._session.spawn(self._run_set_by_set(part))
        elif error.startswith("TRYAGAIN"):
            self._session.loop.call_later(0.02 * 2**part.redirections, partial(self._dispatch, part))
        else:
            cluster.failed(part.place, part.endpoint)
            self._dispatch(part)
        return True

    async def _run_set_by_set(self, part: Part) -> None:
        async def ask(packed: bytes) -> Any:
            step = Round(self._session).send([part.cluster], part.keys[:1], lambda _, keys: [(keys, packed)])
            await step.wait()
            if step.errors:
                raise Unavailable(step.errors[0].error)
            return step.answers[part.cluster][0].reply

        try:
            part.reply = await run_set_by_set(ask, part.command)
        except Unavailable as error:
            part.error, part.redirections = str(error), _MAX_REDIRECTIONS
        self._finish(part)


def _map_slots(session: Session, cluster: RedisCluster) -> None:
    node = cluster.shards[0]
    session.link(node).send(Call(_CLUSTER_SLOTS, lambda call: cluster.map_slots(call.reply, told_by=node)))


def in_scripts(
    keys: list[bytes], items: Mapping[bytes, Sequence[Argument]], width: int = 1
) -> Iterator[tuple[list[bytes], list[Argument]]]:
    """Cuts each key's items, of `width` values each, into scripts' worth: the keys, and for each a count and values."""
    most = ITEMS_PER_SCRIPT * width
    covered: list[bytes] = []
    arguments: list[Argument] = []
    room = most
    for key in keys:
        values = items[key]
        size = len(values)
        if size > room:
            if covered:
                yield covered, arguments
            covered, arguments, room = [], [], most
            whole = (size - 1) // most * most
            for at in range(0, whole, most):
                yield [key], [ITEMS_PER_SCRIPT, *values[at : at + most]]
            values, size = values[whole:], size - whole
        covered.append(key)
        arguments.append(b"1" if size == width else size // width)
        arguments += values
        room -= size
    yield covered, arguments


def in_slices(keys: list[bytes]) -> Iterator[list[bytes]]:
    return (keys[at : at + ITEMS_PER_SCRIPT] for at in range(0, len(keys), ITEMS_PER_SCRIPT))
