"""One pass over every key of every shard."""

import re
from collections.abc import AsyncIterator
from dataclasses import dataclass

from crdt.errors import Unavailable
from crdt.farm.clusters import Cluster, RedisCluster
from crdt.farm.rates import Rate
from crdt.farm.reconcile import MAX_KEYS_AT_ONCE, Tally, purge, reconcile
from crdt.farm.rounds import Round
from crdt.farm.session import Session
from crdt.farm.writes import drop_commands
from crdt.wire.endpoints import Endpoint

_KEYS_TO_REMEMBER = 2_000_000  # about 130 MB; further keys are visited once for each cluster that holds them


@dataclass(frozen=True)
class Plan:
    batch_size: int = 100
    keys_per_second: int = -1
    purge_below: float | None = None
    move_misplaced: bool = False


async def walk(session: Session, plan: Plan) -> Tally:
    """A shard that cannot be reached is left for the next pass, and counted among the failures."""
    tally, rate = Tally(), Rate(plan.keys_per_second)
    visited: set[int] = set()
    size = min(plan.batch_size, MAX_KEYS_AT_ONCE)

    async def visit(keys: list[bytes]) -> None:
        if pause := rate.borrow(len(keys)):
            await session.sleep(pause)
        await reconcile(session, keys, tally)
        if plan.purge_below is not None:
            await purge(session, keys, plan.purge_below, tally)
        tally.keys += len(keys)
        session.metrics.count("walk.keys", len(keys))

    async for cluster, shard, found in _scan_farm(session, tally):
        misplaced = _misplaced(cluster, shard, found)
        tally.misplaced += len(misplaced)
        for at in range(0, len(misplaced) if plan.move_misplaced else 0, size):
            await session.sleep(rate.borrow(len(misplaced[at : at + size])))
            await _move(session, shard, misplaced[at : at + size], tally)
        fresh = [key for key in found if hash(key) not in visited]
        if len(visited) < _KEYS_TO_REMEMBER:
            visited.update(map(hash, fresh))
        await session.together([visit(fresh[at : at + size]) for at in range(0, len(fresh), size)])
    return tally


async def servers_of(session: Session, cluster: Cluster) -> list[Endpoint]:
    """A cluster's shards, or the primaries of a Redis Cluster."""
    if not isinstance(cluster, RedisCluster):
        return cluster.shards
    causes = []
    for seed in cluster.shards:
        try:
            slots = await session.ask(seed, b"CLUSTER", b"SLOTS")
        except Unavailable as error:
            causes.append(str(error))
        else:
            primaries = (cluster.node((owner[0] or b"").decode(), owner[1], told_by=seed) for _, _, owner, *_ in slots)
            return list(dict.fromkeys(primaries))
    raise Unavailable("; ".join(causes))


async def scan(
    session: Session, cluster: Cluster, shard: Endpoint, cursor: int = 0, beginning: bytes = b"", step: int = 1000
) -> tuple[int, list[bytes]]:
    """One step of SCAN: the next cursor, and the keys that have live members or tombstones."""
    pattern = re.sub(rb"[\\*?\[\]]", rb"\\\g<0>", cluster.head + beginning) + b"*" + cluster.tail + b"[-+]"
    cursor, names = await session.ask(shard, b"SCAN", cursor, b"MATCH", pattern, b"COUNT", step, b"TYPE", b"zset")
    return int(cursor), list(dict.fromkeys(map(cluster.key_of, names)))


async def _scan_farm(session: Session, tally: Tally) -> AsyncIterator[tuple[Cluster, Endpoint, list[bytes]]]:
    for cluster in session.clusters:
        try:
            shards = await servers_of(session, cluster)
        except Unavailable as error:
            tally.fail(str(error))
            continue
        for shard in shards:
            cursor = None
            while cursor != 0:
                try:
                    cursor, keys = await scan(session, cluster, shard, cursor or 0)
                except Unavailable as error:
                    tally.fail(str(error))
                    break
                yield cluster, shard, keys


def _misplaced(cluster: Cluster, shard: Endpoint, keys: list[bytes]) -> list[bytes]:
    """Keys that an earlier list of shards, or another hash, put on this shard."""
    if cluster.layout <= 1:
        return []
    return [key for place, group in cluster.place(keys) if cluster.endpoint(place) != shard for key in group]


async def _move(session: Session, shard: Endpoint, keys: list[bytes], tally: Tally) -> None:
    source, failures = session.farm.cluster_of([shard]), tally.failures
    await reconcile(session, keys, tally, also_from=[source])
    if tally.failures == failures:
        sent = Round(session).send([source], keys, drop_commands)
        await sent.wait()
        tally.note(sent)
