"""Settling members that clusters disagree on."""

from collections.abc import Collection, Mapping

from crdt.farm.clusters import LIVE, TOMBSTONES, Cluster
from crdt.farm.lookups import Element, State, holdings, winner
from crdt.farm.rounds import Round
from crdt.farm.session import Session
from crdt.farm.writes import batch_of, write_commands
from crdt.records import Entry


async def settle(
    session: Session, elements: Mapping[Element, State | None], needed: int
) -> dict[Element, State | None]:
    """Finds each element's winning state, given one already seen, and starts to repair the clusters that lack it."""
    winners: dict[Element, State | None] = {}
    stale: list[tuple[Element, State, list[Cluster]]] = []
    for element, states in (await holdings(session, elements, needed)).items():
        held = winner(states.values())
        winners[element] = winner([held, elements[element]])
        if held and (behind := [cluster for cluster, state in states.items() if state != held]):
            stale.append((element, held, behind))
    if stale:
        _repair(session, stale)
    return winners


def _repair(session: Session, stale: list[tuple[Element, State, list[Cluster]]]) -> None:
    permitted = session.farm.repair_permits.take_up_to(len(stale))
    session.metrics.count("select.repair_needed", len(stale))
    session.metrics.count("repair.discarded", len(stale) - permitted)
    if not permitted:
        return
    session.metrics.count("repair.call")
    session.metrics.count("repair.request", permitted)
    # Tombstones go first, so that under a cap they make room before anything is trimmed.
    for sign, deleted in ((TOMBSTONES, True), (LIVE, False)):
        missing: dict[Cluster, list[Entry]] = {}
        for (key, member), state, behind in stale[:permitted]:
            if state.deleted == deleted:
                for cluster in behind:
                    missing.setdefault(cluster, []).append((state.score, member, key))
        if missing:
            session.start(count_outcome(session, send_missing(session, sign, missing), missing))


def send_missing(session: Session, sign: bytes, missing: Mapping[Cluster, Collection[Entry]]) -> Round:
    """Entries go through the ordinary write rule, so a repair can never undo a newer write."""
    sent = Round(session, writes=True)
    for cluster, entries in missing.items():
        batch = batch_of(entries)
        sent.send([cluster], list(batch), write_commands(session, sign, batch))
    return sent


async def count_outcome(session: Session, sent: Round, missing: Mapping[Cluster, Collection[Entry]]) -> None:
    await sent.wait()
    for cluster, entries in missing.items():
        session.metrics.count(f"repair.write_{'success' if cluster in sent.complete else 'failure'}", len(entries))
