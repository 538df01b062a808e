"""An invented town under steady load, through one fault after another."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from statistics import median, quantiles
from typing import Any

from django.conf import settings
from django.db import connection
from django.utils import timezone

from benchmarks.faults import audit, streams
from benchmarks.faults.clients import App, History, Member, Request, Visitor
from benchmarks.faults.nuisances import NUISANCES, STRANGERS
from benchmarks.faults.rig import FAULTS, STOP_WRITES, Rig
from benchmarks.figures import Figure
from benchmarks.servers import progress, wait_until
from cmb.durability import repair
from cmb.models import OutboxRow
from cmb.runtime import startup
from matching.people import tokens
from matching.people.models import Status
from matching.people.preferences import GENDERS
from matching.people.services import create_profile
from raffles.lifecycle import schedule
from raffles.models import Raffle, State

VISITORS = 3
MEMBERS_OF_EACH_GENDER = 120
LONGEST_RECOVERY_SECONDS = 60
FEWEST_FOR_P99 = 500


def _invent(gender: str, **fields: Any) -> Member:
    usual: dict[str, Any] = {"name": "Invented", "birth_date": date(1990, 1, 1), "latitude": 40.7, "longitude": -74.0}
    usual |= {"seeks": GENDERS["man" if gender == "woman" else "woman"], "max_age": 70, "max_distance_km": 50}
    profile = create_profile(gender=GENDERS[gender], **usual | fields)
    return Member(profile.public_id, tokens.issue(profile.pk))


def invent_town() -> list[Member]:
    """Women and men who suit each other, among people whom they must never be shown."""
    women, men = ([_invent(gender) for _ in range(MEMBERS_OF_EACH_GENDER)] for gender in ("woman", "man"))
    for gender in ("woman", "man"):
        _invent(gender, status=Status.PAUSED)
        _invent(gender, latitude=42.0)
        _invent(gender, birth_date=date(1940, 1, 1))
        _invent(gender, seeks=GENDERS[gender])
    return [
        Member(one.id, one.token, frozenset(other.id for other in others))
        for side, others in ((women, men), (men, women))
        for one in side
    ]


def _service_during(name: str, requests: list[Request]) -> Iterator[Figure]:
    writes = [one for one in requests if one.method == "POST"]
    yield Figure.at_least(f"{name}: writes acknowledged", "writes", sum(200 <= one.status < 300 for one in writes), 1)
    yield Figure.at_most(f"{name}: writes failed", "writes", sum(one.failed for one in writes), 0)
    # A request may wait for Redis once.
    slowest = max((one.seconds for one in requests), default=0)
    yield Figure.at_most(f"{name}: slowest request", "s", slowest, 1.9 * settings.REDIS_TIMEOUT)
    if refused := [one.seconds for one in requests if one.status == 503]:
        yield Figure.at_most(f"{name}: median time of a 503", "ms", 1000 * median(refused), 100)


class Trial:
    def __init__(self, rig: Rig, *, seconds: float) -> None:
        self.rig, self.seconds, self.history = rig, seconds, History()
        self.app = App(rig.url, self.history)

    def run(self, faults: list[str]) -> Iterator[Figure]:
        startup.ensure_schema()
        repair.rebuild_indexes(report=lambda _: None)
        members, stopping = invent_town(), threading.Event()
        # For each fault, two people far from all others. One is paused until just before it strikes.
        couples = {
            name: (_invent("woman", longitude=10.0 * number), _invent("man", longitude=10.0 * number, status="paused"))
            for number, name in enumerate(FAULTS)
            if name in faults
        }
        strangers = [_invent("woman", latitude=-40.0) for _ in range(STRANGERS)]
        self.rig.service.start()
        talk = streams.Conversation(self.rig.url, *(_invent(gender, latitude=-20.0) for gender in ("woman", "man")))
        with ThreadPoolExecutor(VISITORS) as pool, talk.going_on():
            visitors = [Visitor(self.rig.url, self.history, members, seed) for seed in range(VISITORS)]
            visits = [pool.submit(visitor.run, stopping) for visitor in visitors]
            try:
                for name in NUISANCES:
                    if name in faults:
                        yield from self._put_up_with(name, strangers)
                for name, couple in couples.items():
                    yield from self._suffer(name, *couple)
            finally:
                stopping.set()
            for visit in visits:
                visit.result()
        yield from talk.figures()
        history = self.history
        yield Figure("requests", "requests", len(history.requests))
        yield Figure("answered with 503", "requests", sum(one.status == 503 for one in history.requests))
        yield Figure("refused with 4xx", "requests", sum(400 <= one.status < 500 for one in history.requests))
        yield Figure.at_least("cards checked", "cards", history.cards["right"], 1)
        for kind in ("decisions", "blocks", "messages", "entries", "matches"):
            yield Figure.at_least(f"{kind} acknowledged", kind, len(getattr(history, kind)), 1)
        for name, count in audit.violations(history).items():
            yield Figure.at_most(name, "in all", count, 0)

    def _put_up_with(self, name: str, strangers: list[Member]) -> Iterator[Figure]:
        progress(name)
        nuisance = NUISANCES[name]
        nuisance.prepare()
        self._open_raffle(name)
        time.sleep(self.seconds / 2 + 1)  # Until it is drawn, and the processes are warm.
        normal, _ = self._watch()
        with nuisance.cause(self.rig, strangers) as statuses:
            meanwhile, memory = self._watch()
        p99, usual = (1000 * quantiles([one.seconds for one in some], n=100)[-1] for some in (meanwhile, normal))
        if nuisance.slowdown and len(normal) >= FEWEST_FOR_P99:
            yield Figure.within(f"{name}: others' p99", "ms", p99, usual, times=nuisance.slowdown)
        else:
            yield Figure(f"{name}: others' p99", "ms", p99, usual)
        yield Figure.at_most(f"{name}: others' requests failed", "requests", sum(one.failed for one in meanwhile), 0)
        wrong = sum(count for status, count in statuses.items() if status not in nuisance.statuses)
        progress(f"its own clients were told {dict(statuses)}")
        yield Figure.at_most(f"{name}: wrong answers to its own clients", "requests", wrong, 0)
        yield Figure.at_most(f"{name}: peak memory", "MB", memory / 10**6, 1500)

    def _watch(self) -> tuple[list[Request], int]:
        """The visitors' requests over the next while, and the service's peak memory."""
        before = len(self.history.requests)
        memory = self.rig.peak_memory(self.seconds)
        return self.history.requests[before:], memory

    def _suffer(self, name: str, watcher: Member, sleeper: Member) -> Iterator[Figure]:
        progress(name)

        def last_write() -> None:
            time.sleep(self.seconds)
            self._open_raffle(name)
            wait_until(lambda: self.app.ask(sleeper, "PATCH", "me/", {"paused": False}), "a member to return")

        with FAULTS[name](self.rig, last_write):
            before = len(self.history.requests)
            time.sleep(self.seconds)
            meanwhile = self.history.requests[before:]
        connection.close()
        ended, ended_at = time.monotonic(), timezone.now()

        def has_recovered() -> bool:
            """The feed knows the last write, the worker has drawn the raffle, and the outbox is empty."""
            page = self.app.ask(watcher, "GET", "feed/")
            if page and not page["results"]:
                self.history.cards["wrongly empty"] += 1
            time.sleep(0.1)
            return bool(
                page
                and [card["id"] for card in page["results"]] == [sleeper.id]
                and Raffle.objects.filter(slug=name, state=State.DRAWN).exists()
                and not OutboxRow.objects.filter(created_at__lt=ended_at).exists()
                and self.rig.is_consistent()
            )

        wait_until(has_recovered, f"the service to recover from {name}", 2 * LONGEST_RECOVERY_SECONDS)
        yield Figure.at_most(f"{name}: consistent again after", "s", time.monotonic() - ended, LONGEST_RECOVERY_SECONDS)
        if name not in STOP_WRITES:
            yield from _service_during(name, meanwhile)

    def _open_raffle(self, slug: str) -> None:
        """It takes entries as the fault strikes, and is due to be drawn while the fault lasts."""
        now = timezone.now()
        closes_at = now + timedelta(seconds=1 + self.seconds / 2)
        raffle = Raffle.objects.create(
            slug=slug, title=slug, rules="Invented.", source_kind="secret", opens_at=now, closes_at=closes_at
        )
        raffle.prizes.create(name="A prize")
        raffle.triggers.create(key="join", label="Join")
        schedule.publish(raffle.pk, "benchmark")
        self.history.raffles.append(slug)
        time.sleep(0.7)
