"""Whole visits, pages with a decision on each card, and two single writes, beside version 0.1.0."""

import secrets
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import Any

import msgspec
from django.db import transaction

from benchmarks.feed.city import MEASURED, City, Member, analyse, pk_of, public_id
from benchmarks.feed.contest import OURS, PAGE
from benchmarks.feed.figures import HISTORIES, PEOPLE
from benchmarks.feed.twin import Service, release_twin
from benchmarks.figures import Figure
from benchmarks.load import Visitor, drive, request
from benchmarks.scale.storing import copy_into
from benchmarks.servers import progress, running, web_server
from cmb.redis.client import get_bulk_client
from matching.decisions.matches import make_match
from matching.decisions.models import Verdict

CONNECTIONS = 16
PAGES = 5
DECISIONS = ("like", "pass", "pass")
SETTLING_SECONDS = 1  # So that one side's worker does not run in the other's turn.

Cards = list[dict[str, Any]]
Visit = Callable[[Member], Visitor]


def beside_release(quick: bool, density: Path | None) -> Iterator[Figure]:
    size, count, rounds = (20_000, 32, 1) if quick else (PEOPLE, 320, 5)
    progress(f"Inventing {size:,} people")
    city, histories = City(size, density), HISTORIES[: 5 if quick else 7]
    members = [city.member(top=top, others=others) for top, others in (histories * count)[:count]]
    matches = {}
    for member in members:
        with transaction.atomic():
            match = make_match(member.pk, min(one for one in member.showable if one > MEASURED))
        matches[member.pk] = match and match.public_id
    admired = [city.member() for _ in range(count // 5)]
    admirers = _admire(admired, 1 + rounds)
    analyse()

    def answers() -> Visit:
        waiting = {pk: iter(some) for pk, some in admirers.items()}

        def answer(member: Member) -> Visitor:
            like = {"profile": public_id(next(waiting[member.pk])), "decision": "like"}
            if not msgspec.json.decode((yield request(f"{OURS}/decisions/", member.token, like)))["match"]:
                raise RuntimeError(f"Member {member.pk} got no match")

        return answer

    def visit(member: Member) -> Visitor:
        first = _checked((yield _feed(member)), member, met := set[int]())
        for card, decision in zip(first, DECISIONS, strict=False):
            yield request(f"{OURS}/decisions/", member.token, {"profile": card["id"], "decision": decision})
        yield request(f"{OURS}/seen/", member.token, {"profiles": [card["id"] for card in first[3:]]})
        message = {"text": "An invented message.", "client_id": secrets.token_hex(8)}
        yield request(f"{OURS}/matches/{matches[member.pk]}/messages/", member.token, message)
        _checked((yield _feed(member)), member, met)

    worker = running([sys.executable, "-m", "cmb", "worker"])
    with release_twin(city, members, with_worker=True) as theirs, worker, web_server() as url:
        ours = Service(url, get_bulk_client())
        for name, unit, each, visits, some, times in (
            ("The spike's visit", "visits/s", 1, (visit, visit), members, 1.6),
            ("Pages with a decision on each card", "cards/s", PAGE * PAGES, (_batched, _singly), members[::5], 10),
            ("A like that matches", "requests/s", 1, (answers(), answers()), admired, 2),
            ("A change of preferences", "requests/s", 1, (_changes(), _changes()), admired, 2),
        ):
            turns = []
            for _ in range(1 + rounds):  # The first is to warm up.
                turns.append([each * _rate(*side, some) for side in zip((ours, theirs), visits, strict=True)])
                progress(f"{name}: {turns[-1][0]:.0f} against {turns[-1][1]:.0f} {unit}")
            now, before = (median(rates) for rates in zip(*turns[1:], strict=True))
            figure = f"{name}, against 0.1.0"
            yield Figure(figure, unit, now, before) if quick else Figure.rate(figure, unit, now, before, times=times)


def _admire(members: Sequence[Member], each: int) -> dict[int, list[int]]:
    admirers = {member.pk: sorted(member.showable, reverse=True)[:each] for member in members}
    pairs = [(one, pk) for pk, some in admirers.items() for one in some]
    same = {"verdict": Verdict.LIKE.value, "awaiting": True, "at": "yesterday", "gap": 0}
    columns = dict(zip(("viewer_id", "candidate_id"), zip(*pairs, strict=True), strict=True))
    copy_into("decisions_decision", columns | {name: [value] * len(pairs) for name, value in same.items()})
    return admirers


def _changes() -> Visit:
    oldest: dict[int, int] = {}

    def change(member: Member) -> Visitor:
        oldest[member.pk] = age = oldest.get(member.pk, 45) + 1
        reply = yield request(f"{OURS}/me/", member.token, {"max_age": age}).replace(b"POST", b"PATCH", 1)
        if msgspec.json.decode(reply)["max_age"] != age:
            raise RuntimeError(f"Member {member.pk}'s change was not made")

    return change


def _rate(service: Service, visit: Visit, members: Sequence[Member]) -> float:
    """Members a second."""

    def in_turn(share: Sequence[Member]) -> Visitor:
        for member in share:
            yield from visit(member)

    time.sleep(SETTLING_SECONDS)
    service.forget("deck:*")
    started = time.perf_counter()
    drive(service.url, [in_turn(members[at::CONNECTIONS]) for at in range(min(CONNECTIONS, len(members)))])
    return len(members) / (time.perf_counter() - started)


def _batched(member: Member) -> Visitor:
    cards = _checked((yield _feed(member)), member, met := set[int]())
    for _ in range(PAGES):
        body = {"swipes": _decisions(cards), "limit": PAGE}
        reply = msgspec.json.decode((yield request(f"{OURS}/swipes/", member.token, body)))
        if reply["page_error"] or [one["error"] for one in reply["outcomes"]] != [None] * PAGE:
            raise RuntimeError(f"Member {member.pk} had a swipe or a page refused")
        cards = _checked(reply["page"], member, met)


def _singly(member: Member) -> Visitor:
    cards = _checked((yield _feed(member)), member, met := set[int]())
    for _ in range(PAGES):
        for decision in _decisions(cards):
            yield request(f"{OURS}/decisions/", member.token, decision)
        cards = _checked((yield _feed(member)), member, met)


def _decisions(cards: Cards) -> Cards:
    return [{"profile": card["id"], "decision": DECISIONS[at % 3]} for at, card in enumerate(cards)]


def _feed(member: Member) -> bytes:
    return request(f"{OURS}/feed/?limit={PAGE}", member.token)


def _checked(page: Any, member: Member, met: set[int]) -> Cards:
    cards: Cards = (msgspec.json.decode(page) if isinstance(page, bytes) else page)["results"]
    people = set(map(pk_of, cards))
    if len(people) != PAGE or not people <= member.showable or people & met:
        raise RuntimeError(f"Member {member.pk} got a wrong page")
    met |= people
    return cards
