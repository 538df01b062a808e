"""What the admin pages show. Nothing here repairs, so looking does not change what is seen."""

from dataclasses import dataclass

from crdt.errors import Unavailable
from crdt.farm.clusters import LIVE, TOMBSTONES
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


async def list_keys(
    session: Session, beginning: bytes, position: Position | None
) -> tuple[list[bytes], Position | None]:
    """Some keys of the first cluster that answers, and where to go on from."""
    if position is None:
        for number in range(len(session.clusters) - 1):
            try:
                return await list_keys(session, beginning, (number, 0, 0))
            except Unavailable:
                continue
    number, shard, cursor = position or (len(session.clusters) - 1, 0, 0)
    cluster = session.clusters[number % len(session.clusters)]
    shards = await servers_of(session, cluster)
    keys: set[bytes] = set()
    for _ in range(_SCANS_PER_PAGE):
        if shard >= len(shards) or len(keys) >= _ROWS // 2:
            break
        cursor, found = await scan(session, cluster, shards[shard], cursor, beginning, 2 * _ROWS)
        keys.update(found)
        shard += cursor == 0
    return sorted(keys), (number, shard, cursor) if shard < len(shards) else None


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
