"""Members entering and looking at their odds through the API, on two web workers."""

from collections.abc import Iterator, Sequence
from datetime import date

from django.db import transaction

from benchmarks.figures import Figure
from benchmarks.load import Visitor, drive, hammer, request
from benchmarks.raffles.loading import open_raffle
from benchmarks.servers import web_server
from matching.people import tokens
from matching.people.models import Profile
from raffles.models import Kind
from raffles.tickets import indexing

TRIGGERS = 4
CONNECTIONS = 16


def _sign_up(count: int) -> list[str]:
    fields = {
        "name": "Invented",
        "gender": 1,
        "seeks": 7,
        "birth_date": date(1990, 1, 1),
        "latitude": 0,
        "longitude": 0,
    }
    with transaction.atomic():
        return [tokens.issue(Profile.objects.create(**fields).pk) for _ in range(count)]


def _entering(members: Sequence[str], triggers: range) -> Visitor:
    for trigger in triggers:
        for token in members:
            yield request("/api/v1/raffles/http/entries/", token, {"trigger": f"t{trigger}"})


def figures(count: int) -> Iterator[Figure]:
    raffle, members = open_raffle("http", TRIGGERS, Kind.ONCE), _sign_up(count)
    with web_server() as url:
        hammer(url, [request("/api/v1/raffles/http/", token) for token in members], 1)
        for name, triggers in {"A member's first entry": range(1), "Further entries": range(1, TRIGGERS)}.items():
            visitors = [_entering(members[start::CONNECTIONS], triggers) for start in range(CONNECTIONS)]
            yield Figure(f"{name} over HTTP", "entries/s", drive(url, visitors))
        for name, path in {"A raffle with its count": "", "My tickets and odds": "me/"}.items():
            requests = [request(f"/api/v1/raffles/http/{path}", token) for token in members]
            yield Figure(f"{name} over HTTP", "requests/s", hammer(url, requests, 2))
    raffle.refresh_from_db()
    if indexing.sets_of(raffle).totals() != (count * TRIGGERS, count * sum(range(1, TRIGGERS + 1))):
        raise RuntimeError("The store does not hold what was entered")
