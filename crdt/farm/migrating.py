"""Commands on several sets, done one set at a time.

While a slot migrates, Redis Cluster refuses such a command unless all its sets exist on one node, and most keys have
no tombstones. A command on one set is always served.
"""

from collections.abc import Awaitable, Callable, Iterator
from itertools import chain
from typing import Any

from crdt.farm.clusters import LIVE
from crdt.farm.scripts import EVICT, NTH, PAGES, PURGE, SCORES, SCRIPTS, WRITE, command
from crdt.wire.link import unpack

Ask = Callable[[bytes], Awaitable[Any]]  # runs a packed command wherever its set now lives


def names_several_sets(packed: bytes) -> bool:
    words = unpack(packed)
    return len(words) > 2 if words[0] == b"UNLINK" else words[0] == b"EVALSHA" and int(words[2]) > 1


async def run_set_by_set(ask: Ask, packed: bytes) -> Any:
    """Returns what the command itself would have."""
    verb, *words = unpack(packed)
    if verb == b"UNLINK":
        return sum([await ask(command(verb, name)) for name in words])
    script, size = SCRIPTS[words[0]], int(words[1])
    names, arguments = words[2 : 2 + size], words[2 + size :]
    both = zip(names[: size // 2], names[size // 2 :], strict=True)
    if script is WRITE:
        for (live, dead), pairs in zip(both, _counted(arguments[2:], 2), strict=True):
            await _write(ask, live, dead, arguments[0] == LIVE, int(arguments[1]), pairs[1:])
        return 1
    if script is SCORES:
        return [await _scores(ask, *sets, its[1:]) for sets, its in zip(both, _counted(arguments), strict=True)]
    if script is PAGES:
        return await _pages(ask, names, arguments)
    if script is PURGE:
        for name, pairs in zip(names, _counted(arguments, 2), strict=True):
            await ask(PURGE([name], pairs))
        return 1
    each = [[arguments[0], *places] for places in _counted(arguments[1:])] if script is NTH else [arguments] * size
    return [(await ask(script([name], its)))[0] for name, its in zip(names, each, strict=True)]


async def _write(ask: Ask, live: bytes, dead: bytes, inserting: bool, cap: int, pairs: list[bytes]) -> None:
    """Adds before it removes, so the winner is always stored. Of two racing writers, one at least sees the other."""
    target, rival = (live, dead) if inserting else (dead, live)
    best = {member: score for score, member in sorted(zip(pairs[::2], pairs[1::2], strict=True), key=_score)}
    rivals = await ask(command(b"ZMSCORE", rival, *best))
    # Looking first keeps a deleted member from showing for a moment. The later look is the one that decides.
    fresh = [
        (score, member)
        for (member, score), held in zip(best.items(), rivals, strict=True)
        if held is None or (float(score), not inserting) > (float(held), inserting)
    ]
    if fresh:
        await ask(command(b"ZADD", target, b"GT", *chain.from_iterable(fresh)))
    offered = chain.from_iterable((score, member) for member, score in best.items())
    if stronger := await ask(EVICT([rival], [int(not inserting), *offered])):
        await ask(EVICT([target], [int(inserting), *stronger]))
    if cap and inserting:
        await ask(command(b"ZREMRANGEBYRANK", live, 0, -cap - 1))


async def _scores(ask: Ask, live: bytes, dead: bytes, members: list[bytes]) -> list[list[bytes | None]]:
    """A member that changes sets between two reads would be missed by both, but not by three."""
    before, tombstones, after = [await ask(command(b"ZMSCORE", name, *members)) for name in (live, dead, live)]
    return [[new or old for old, new in zip(before, after, strict=True)], tombstones]


async def _pages(ask: Ask, names: list[bytes], arguments: list[bytes]) -> list[Any] | None:
    pages: list[Any] = []
    for at, name in enumerate(names):
        reply = await ask(PAGES([name], [*arguments[:7], arguments[7][at : at + 1], *arguments[8:]]))
        if reply is None:
            return None
        if reply:
            pages += at + 1, reply[1]
    return pages


def _counted(arguments: list[bytes], width: int = 1) -> Iterator[list[bytes]]:
    """Each key's count, with the values that follow it."""
    at = 0
    while at < len(arguments):
        end = at + 1 + width * int(arguments[at])
        yield arguments[at:end]
        at = end


def _score(pair: tuple[bytes, bytes]) -> float:
    return float(pair[0])
