"""What the admin pages show. Nothing here repairs, so looking does not change what is seen."""

from dataclasses import dataclass

from crdt.errors import Unavailable
from crdt.farm.clusters import LIVE, TOMBSTONES, Cluster
from crdt.farm.lookups import State, count_commands, holdings, winner
from crdt.farm.pages import Span
from crdt.farm.reconcile import StandIns, Tally, read_through
from crdt.farm.rounds import Round
from crdt.farm.session import Session
from crdt.farm.walk import scan, servers_of

_ROWS = 100
_SCANS_PER_PAGE = 500

Position = tuple[int, int, int]  # cluster, shard, SCAN cursor


@dataclass
class Replica:
    shard: str
    live: int | None  # None if it did not answer
    tombstones: int | None


@dataclass
class Difference:
    member: bytes
    states: list[State | None]  # in each cluster that answered
    winner: State | None


@dataclass
class Comparison:
    replicas: list[Replica]
    answered: list[int]  # clusters, counted from 1
    differences: list[Difference]
    more: bool

    @property
    def exists(self) -> bool:
        return any(replica.live or replica.tombstones for replica in self.replicas)


async def list_keys(
    session: Session, beginning: bytes, position: Position | None
) -> tuple[dict[bytes, bool], Position | None]:
    """Some keys, each with whether an earlier cluster has lost it, and where to go on from.

    The clusters take turns, and each adds the keys that none before it holds.
    """
    number, shard, cursor = position or (0, 0, 0)
    keys: dict[bytes, bool] = {}
    unreachable: list[Cluster] = []
    for _ in range(_SCANS_PER_PAGE):
        if number >= len(session.clusters) or len(keys) >= _ROWS // 2:
            break
        cluster = session.clusters[number]
        try:
            shards = await servers_of(session, cluster)
            if shard < len(shards):
                cursor, found = await scan(session, cluster, shards[shard], cursor, beginning, 2 * _ROWS)
                earlier = [one for one in session.clusters[:number] if one not in unreachable]
                keys = await _held_by_none(session, earlier, found) | keys
                shard += cursor == 0
        except Unavailable:
            unreachable.append(cluster)
            if len(unreachable) == len(session.clusters):
                raise
        if cluster in unreachable or shard >= len(shards):
            number, shard, cursor = number + 1, 0, 0
    return dict(sorted(keys.items())), (number, shard, cursor) if number < len(session.clusters) else None


async def _held_by_none(session: Session, clusters: list[Cluster], keys: list[bytes]) -> dict[bytes, bool]:
    """Each with whether any of the clusters answered."""
    answered = False
    for sign in (LIVE, TOMBSTONES):
        if clusters and keys:
            sent = Round(session).send(clusters, keys, count_commands(sign))
            await sent.wait()
            parts = [part for cluster in sent.complete for part in sent.answers[cluster]]
            held = {key for part in parts for key, size in zip(part.keys, part.reply, strict=True) if size}
            keys, answered = [key for key in keys if key not in held], bool(parts)
    return dict.fromkeys(keys, answered)


async def compare(session: Session, key: bytes) -> Comparison:
    sizes = []
    for sign in (LIVE, TOMBSTONES):
        sent = Round(session).send(session.clusters, [key], count_commands(sign))
        await sent.wait()
        sizes.append({cluster: sent.answers[cluster][0].reply[0] for cluster in sent.complete})
    live, tombstones = sizes
    replicas = [
        Replica(cluster.endpoint(place).name, live.get(cluster), tombstones.get(cluster))
        for cluster in session.clusters
        for place, _ in cluster.place([key])
    ]
    answering: StandIns = {cluster: cluster for cluster in session.clusters if cluster in live}
    members: dict[bytes, None] = {}
    tally = Tally()
    for sign in (LIVE, TOMBSTONES) if len(answering) > 1 else ():
        async for stretches in read_through(session, {key: answering}, Span(2000, sign=sign), tally):
            for held in stretches:
                disputed = set.union(*held.values()) - set.intersection(*held.values())
                members.update({member: None for _, member, _ in sorted(disputed, reverse=True)})
            if len(members) > _ROWS:
                break
    if tally.failures:
        raise Unavailable("; ".join(tally.causes))
    states = await holdings(session, [(key, member) for member in list(members)[:_ROWS]], len(answering))
    return Comparison(
        replicas,
        [session.clusters.index(cluster) + 1 for cluster in answering],
        [
            Difference(member, [by_cluster.get(cluster) for cluster in answering], winner(by_cluster.values()))
            for (_, member), by_cluster in states.items()
        ],
        more=len(members) > _ROWS,
    )
