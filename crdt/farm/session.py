from collections.abc import Coroutine, Sequence
from contextlib import suppress
from time import monotonic
from typing import Any

from crdt.config import Config
from crdt.errors import CrdtError, Unavailable
from crdt.farm.agreements import Agreements
from crdt.farm.clusters import Cluster, RedisCluster
from crdt.farm.hashes import HASHES
from crdt.farm.rates import Rate
from crdt.farm.scripts import SOURCES, Argument, command
from crdt.metrics import Metrics
from crdt.wire.endpoints import Endpoint
from crdt.wire.link import Call, Link, Timeouts
from crdt.wire.reactors import Loop, Signal, wake
from crdt.wire.sentinels import PrimaryLink
from crdt.wire.tracking import TrackedLink

_MAX_BACKGROUND_TASKS = 100


class Farm:
    """What all connections of a process share."""

    def __init__(self, config: Config, metrics: Metrics) -> None:
        self.config = config
        self.metrics = metrics
        self.clusters = [self.cluster_of(shards) for shards in config.clusters]
        plain = not any(shard.clustered or shard.service for shards in config.clusters for shard in shards)
        self.trackable = plain and config.read_strategy == "SendAllReadAll"
        self.read_permits = Rate(config.read_threshold_rate)
        self.repair_permits = Rate({"AllRepairs": -1, "NoRepairs": 0}.get(config.repair_strategy, config.repair_rate))

    def cluster_of(self, shards: list[Endpoint]) -> Cluster:
        kind = RedisCluster if shards[0].clustered else Cluster
        return kind(shards, self.config.prefix.encode(), HASHES[self.config.hash])


class Session:
    """A farm as one event loop sees it, with one connection to each Redis, and a second for deep offsets."""

    def __init__(self, farm: Farm, loop: Loop) -> None:
        self.farm = farm
        self.config = farm.config
        self.metrics = farm.metrics
        self.clusters = farm.clusters
        self.loop = loop
        self.links: dict[str, Link] = {}
        self.agreements = Agreements()
        self.background: dict[object, object] = {}  # asyncio itself holds tasks only weakly
        self.tasks: dict[object, object] = {}
        self._closed = False

    @property
    def busy(self) -> bool:
        return bool(self.tasks) or any(link.busy for link in self.links.values())

    def link(self, endpoint: Endpoint, tracked: bool = False) -> Link:
        name = f"tracked {endpoint.name}" if tracked else endpoint.name
        if (link := self.links.get(name)) is None:
            timeouts = Timeouts(self.config.connect_timeout, self.config.read_timeout, self.config.write_timeout)
            if tracked:
                link = TrackedLink(endpoint, self.loop, timeouts, SOURCES, self.agreements)
            else:
                link = (PrimaryLink if endpoint.service else Link)(endpoint, self.loop, timeouts, SOURCES)
            self.links[name] = link
            if self._closed:
                link.retire()
        return link

    async def ask(self, endpoint: Endpoint, *words: Argument) -> Any:
        """Runs one command on one server."""
        answered = self.loop.create_future()
        call = Call(command(*words), lambda _: wake(answered))
        self.link(endpoint).send(call)
        await answered
        if call.error is not None:
            raise Unavailable(f"{endpoint}: {call.error}")
        return call.reply

    async def sleep(self, seconds: float) -> None:
        over = self.loop.create_future()
        self.loop.call_later(seconds, lambda: wake(over))
        await over

    async def together(self, work: Sequence[Coroutine[Any, Any, None]]) -> None:
        """Lets Redis serve one piece of work while Python handles another."""
        finished = [self.loop.create_future() for _ in work]
        errors: list[Exception] = []

        async def run(piece: Coroutine[Any, Any, None], signal: Signal) -> None:
            try:
                await piece
            except Exception as error:
                errors.append(error)
            wake(signal)

        tasks = [self.loop.create_task(run(piece, signal)) for piece, signal in zip(work, finished, strict=True)]
        for signal in finished:
            await signal
        tasks.clear()
        if errors:
            raise errors[0]

    def start(self, work: Coroutine[Any, Any, object]) -> None:
        """Does optional work after the reply, unless too much of it is waiting already."""

        async def run() -> None:
            try:
                with suppress(CrdtError):
                    await work
            finally:
                del self.background[work]

        if len(self.background) < _MAX_BACKGROUND_TASKS:
            self.background[work] = self.loop.create_task(run())
        else:
            work.close()

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        """Does work that must not be dropped."""

        async def run() -> None:
            try:
                await work
            finally:
                del self.tasks[work]

        self.tasks[work] = self.loop.create_task(run())

    async def drain(self, seconds: float) -> None:
        """Gives clusters beyond the quorum some time to catch up."""
        deadline = monotonic() + seconds
        while self.busy and monotonic() < deadline:
            await self.sleep(0.002)

    def close(self) -> None:
        self._closed = True
        for link in list(self.links.values()):
            link.retire()
