from collections.abc import Iterable, Iterator
from time import monotonic

from crdt.errors import Unavailable
from crdt.farm.clusters import LIVE, Cluster
from crdt.farm.rounds import Builder, Round, in_scripts, in_slices
from crdt.farm.scripts import WRITE, Argument, command
from crdt.farm.session import Session
from crdt.records import Entry

Batch = dict[bytes, list[Argument]]  # for each key: score, member, score, member, ...


def batch_of(entries: Iterable[Entry]) -> Batch:
    batch: Batch = {}
    for score, member, key in entries:
        if key in batch:
            batch[key] += score, member
        else:
            batch[key] = [score, member]
    return batch


def write_commands(session: Session, sign: bytes, batch: Batch) -> Builder:
    cap = session.config.max_size or b"0"

    def build(cluster: Cluster, keys: list[bytes]) -> Iterator[tuple[list[bytes], bytes]]:
        for covered, arguments in in_scripts(keys, batch, 2):
            yield covered, WRITE(cluster.both_names(covered), [sign, cap, *arguments])

    return build


async def write(session: Session, sign: bytes, entries: list[Entry], calls: int = 1) -> None:
    """Returns once a quorum holds every entry. The other clusters follow in their own time.

    `calls` is the number of requests that the entries came from. If there are several and this fails, the caller
    repeats each alone, and they are counted then.
    """
    if not entries:
        return
    began = monotonic()
    metrics, needed = session.metrics, session.config.writes_needed
    call, record = ("insert.call", "insert.record") if sign == LIVE else ("delete.call", "delete.record")
    batch = batch_of(entries)
    keys = list(batch)
    sent = Round(session, writes=True).send(session.clusters, keys, write_commands(session, sign, batch))
    await sent.wait(needed)
    if calls > 1:
        sent.require(keys, needed, "A write")
    now = monotonic()
    metrics.count(call, calls)
    metrics.count(record, len(entries))
    metrics.time(call, now - began, now, calls)
    metrics.time(record, (now - began) * calls / len(entries), now, calls)
    try:
        sent.require(keys, needed, "A write")
    except Unavailable:
        metrics.count("insert.quorum_failure" if sign == LIVE else "delete.quorum_failure")
        raise


def drop_commands(cluster: Cluster, keys: list[bytes]) -> Iterator[tuple[list[bytes], bytes]]:
    return ((some, command(b"UNLINK", *cluster.both_names(some))) for some in in_slices(keys))


async def drop(session: Session, keys: list[bytes]) -> None:
    """Needs every cluster, since repair would copy a key back from any that kept it."""
    if keys:
        sent = Round(session, writes=True).send(session.clusters, keys, drop_commands)
        await sent.wait()
        sent.require(keys, len(session.clusters), "Dropping a key")
