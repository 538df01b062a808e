"""Reads of single members and ranks."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from crdt.errors import Unavailable
from crdt.farm.clusters import LIVE, Cluster
from crdt.farm.rounds import Builder, Round, in_scripts, in_slices
from crdt.farm.scripts import COUNT, NTH, SCORES, Argument
from crdt.farm.session import Session
from crdt.records import Entry

Element = tuple[bytes, bytes]  # key, member


class State(NamedTuple):
    """What a cluster holds for a member. The greater of two states wins."""

    score: float
    deleted: bool


Holdings = dict[Element, dict[Cluster, State | None]]  # of the clusters that answered


async def holdings(session: Session, elements: Iterable[Element], needed: int) -> Holdings:
    held: Holdings = {element: {} for element in elements}
    members: dict[bytes, list[bytes]] = {}
    for key, member in held:
        members.setdefault(key, []).append(member)
    if not members:
        return held
    asked: dict[bytes, list[Any]] = {}

    def build(cluster: Cluster, keys: list[bytes]) -> Iterator[tuple[list[bytes], bytes]]:
        for covered, arguments in in_scripts(keys, members):
            packed = SCORES(cluster.both_names(covered), arguments)
            asked[packed] = arguments
            yield covered, packed

    sent = Round(session).send(session.clusters, list(members), build)
    await sent.wait()
    sent.require(list(members), needed, "A read")
    for cluster, parts in sent.answers.items():
        for part in parts:
            for key, names, (live, dead) in zip(part.keys, _by_key(asked[part.command]), part.reply, strict=True):
                for member, score, tombstone in zip(names, live, dead, strict=True):
                    held[key, member][cluster] = _state(score, tombstone)
    return held


def winner(states: Iterable[State | None]) -> State | None:
    return max(filter(None, states), default=None)


def count_commands(sign: bytes) -> Builder:
    return lambda cluster, keys: ((some, COUNT(cluster.names(some, sign))) for some in in_slices(keys))


async def count(session: Session, keys: list[bytes]) -> dict[bytes, int]:
    answers = await _ask_in_turn(session, keys, count_commands(LIVE))
    return {key: size for covered, _, reply in answers for key, size in zip(covered, reply, strict=True)}


async def nth(
    session: Session, places: Sequence[tuple[bytes, float]], *, fractions: bool
) -> dict[tuple[bytes, float], Entry]:
    """Each place is a rank or, with `fractions`, a share of the key's size. Places past the end are left out."""
    wanted: dict[bytes, list[Argument]] = {}
    for key, place in places:
        wanted.setdefault(key, []).append(place)
    asked: dict[bytes, list[Any]] = {}

    def build(cluster: Cluster, keys: list[bytes]) -> Iterator[tuple[list[bytes], bytes]]:
        for covered, arguments in in_scripts(keys, wanted):
            packed = NTH(cluster.names(covered, LIVE), [int(fractions), *arguments])
            asked[packed] = arguments
            yield covered, packed

    return {
        (key, place): (float(found[1]), found[0], key)
        for covered, packed, reply in await _ask_in_turn(session, list(wanted), build)
        for key, its_places, records in zip(covered, _by_key(asked[packed]), reply, strict=True)
        for place, found in zip(its_places, records, strict=True)
        if found
    }


async def _ask_in_turn(session: Session, keys: list[bytes], build: Builder) -> list[tuple[list[bytes], bytes, Any]]:
    """The first listed cluster answers, so that a count and an nth see one replica; the next stands in for it."""
    answers: list[tuple[list[bytes], bytes, Any]] = []
    causes = []
    for cluster in session.clusters:
        if not keys:
            break
        sent = Round(session).send([cluster], keys, build)
        await sent.wait()
        answers += [(part.keys, part.command, part.reply) for part in sent.answers[cluster]]
        if keys := sent.short(keys, 1):
            causes.append(sent.causes())
    if keys:
        raise Unavailable(f"No cluster answered ({'; '.join(causes)}).")
    return answers


def _by_key(arguments: list[Any]) -> Iterator[list[Any]]:
    """Undoes `in_scripts`."""
    at = 0
    while at < len(arguments):
        end = at + 1 + int(arguments[at])
        yield arguments[at + 1 : end]
        at = end


def _state(score: bytes | None, tombstone: bytes | None) -> State | None:
    if tombstone is None:
        return None if score is None else State(float(score), False)
    return winner([State(float(tombstone), True), _state(score, None)])
