"""Making whole keys identical in every cluster, and purging the tombstones that they all hold."""

from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass, field

from crdt.farm.clusters import LIVE, TOMBSTONES, Cluster
from crdt.farm.pages import Span
from crdt.farm.repairs import count_outcome, send_missing
from crdt.farm.rounds import Round, in_scripts
from crdt.farm.scripts import FINGERPRINTS, PURGE
from crdt.farm.session import Session
from crdt.farm.writes import batch_of
from crdt.records import Entry

MAX_KEYS_AT_ONCE = 500
_FIRST_PAGE = 200
_LATER_PAGES = 2000
_MEMBERS_TO_HASH = 50_000
_EMPTY, _TOO_LARGE, _NOT_A_SET = b"", b"?", b"!"

# For each cluster that holds a key, the cluster to read in its stead, which holds the same; None if it is empty.
StandIns = dict[Cluster, Cluster | None]


@dataclass
class Tally:
    keys: int = 0
    copied: int = 0  # entries sent to a cluster that lacked them
    purged: int = 0
    misplaced: int = 0
    failures: int = 0
    causes: dict[str, None] = field(default_factory=dict)

    def fail(self, cause: str) -> None:
        self.failures += 1
        if len(self.causes) < 10:
            self.causes[cause] = None

    def note(self, sent: Round) -> None:
        if sent.errors:
            self.fail(sent.causes())


async def reconcile(session: Session, keys: list[bytes], tally: Tally, also_from: Sequence[Cluster] = ()) -> None:
    """Sends each cluster the entries that it lacks, and lets the write rule decide.

    Tombstones go first. They remove stale members everywhere, so the pass over live members cannot spread one.
    """
    sent = Round(session).send([*session.clusters, *also_from], keys, _fingerprint_commands)
    await sent.wait()
    tally.note(sent)
    replies = [[(part.keys, part.reply) for part in parts] for parts in sent.answers.values() if parts]
    if all(reply == replies[0] for reply in replies) and not any(
        _TOO_LARGE in prints or _NOT_A_SET in prints for reply in replies[:1] for _, prints in reply
    ):
        return
    for sign in (TOMBSTONES, LIVE):
        async for held in read_through(session, _differing(sent, sign, tally), Span(_FIRST_PAGE, sign=sign), tally):
            missing: dict[Cluster, list[Entry]] = {}
            for by_cluster in held:
                everything = set.union(*by_cluster.values())
                for cluster, entries in by_cluster.items():
                    if len(entries) < len(everything) and cluster not in also_from:
                        missing.setdefault(cluster, []).extend(everything - entries)
            if missing:
                total = sum(map(len, missing.values()))
                tally.copied += total
                session.metrics.count("repair.call")
                session.metrics.count("repair.request", total)
                written = send_missing(session, sign, missing)
                await count_outcome(session, written, missing)
                tally.note(written)


async def purge(session: Session, keys: list[bytes], below: float, tally: Tally) -> None:
    """Removes the tombstones scored under `below` that every cluster holds. No cluster then has the member live."""
    everywhere: StandIns = {cluster: cluster for cluster in session.clusters}
    span = Span(_FIRST_PAGE, start=(below, b""), sign=TOMBSTONES)
    async for held in read_through(session, dict.fromkeys(keys, everywhere), span, tally):
        agreed = [
            entry
            for by_cluster in held
            if len(by_cluster) == len(everywhere)
            for entry in set.intersection(*by_cluster.values())
        ]
        if agreed:
            await _remove_tombstones(session, agreed, tally)


async def _remove_tombstones(session: Session, entries: list[Entry], tally: Tally) -> None:
    batch = batch_of(entries)

    def build(cluster: Cluster, keys: list[bytes]) -> Iterator[tuple[list[bytes], bytes]]:
        for covered, arguments in in_scripts(keys, batch, 2):
            yield covered, PURGE(cluster.names(covered, TOMBSTONES), arguments)

    sent = Round(session).send(session.clusters, list(batch), build)
    await sent.wait()
    tally.note(sent)
    if not sent.errors:
        tally.purged += len(entries)


def _fingerprint_commands(cluster: Cluster, keys: list[bytes]) -> Iterator[tuple[list[bytes], bytes]]:
    yield keys, FINGERPRINTS(cluster.both_names(keys), [_MEMBERS_TO_HASH])


def _differing(sent: Round, sign: bytes, tally: Tally) -> dict[bytes, StandIns]:
    prints: dict[bytes, dict[Cluster, bytes]] = {}
    foreign = set()
    for cluster, parts in sent.answers.items():
        for part in parts:
            size = len(part.keys)
            for key, live, dead in zip(part.keys, part.reply[:size], part.reply[size:], strict=True):
                prints.setdefault(key, {})[cluster] = live if sign == LIVE else dead
                if _NOT_A_SET in (live, dead):
                    foreign.add(key)
    differing = {}
    for key, by_cluster in prints.items():
        distinct = set(by_cluster.values())
        if key in foreign:
            tally.fail(f"a name of key {key!r:.80} holds something other than a sorted set")
        elif len(distinct) > 1 or (_TOO_LARGE in distinct and len(by_cluster) > 1):
            first: dict[bytes, Cluster | None] = {_EMPTY: None}
            differing[key] = {
                cluster: cluster if digest == _TOO_LARGE else first.setdefault(digest, cluster)
                for cluster, digest in by_cluster.items()
            }
    return differing


async def read_through(
    session: Session, sources: dict[bytes, StandIns], span: Span, tally: Tally
) -> AsyncIterator[list[dict[Cluster, set[Entry]]]]:
    """Yields, stretch by stretch of each key's order, what each cluster that answered holds in that stretch."""
    waiting = [(list(sources), span)] if sources else []
    while waiting:
        keys, span = waiting.pop()
        to_read: dict[Cluster, list[bytes]] = {}
        for key in keys:
            for cluster, stand_in in sources[key].items():
                if cluster is stand_in:
                    to_read.setdefault(cluster, []).append(key)
        sent = Round(session)
        for cluster, its_keys in to_read.items():
            sent.send([cluster], its_keys, span.commands)
        await sent.wait()
        tally.note(sent)
        views = {cluster: span.decode(parts) for cluster, parts in sent.answers.items()}
        held = []
        for key in keys:
            pages = {cluster: view[key] for cluster, view in views.items() if key in view}
            lowest = span.horizon(list(pages.values()))
            sets: dict[Cluster | None, set[Entry]] = {
                cluster: span.as_far_as(lowest, page) for cluster, page in pages.items()
            }
            if sets:
                sets[None] = set()
                held.append({cluster: sets[source] for cluster, source in sources[key].items() if source in sets})
            if lowest:
                waiting.append(([key], span.beyond(lowest, _LATER_PAGES)))
        yield held
