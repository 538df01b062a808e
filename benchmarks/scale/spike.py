"""A noon spike: visits that arrive at a fixed rate, whether or not the server keeps up."""

import gc
import math
import secrets
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import msgspec
import numpy as np

from benchmarks.feed.city import Member, pk_of
from benchmarks.feed.contest import OURS, PAGE
from benchmarks.figures import Figure
from benchmarks.load import BusyError, Visitor, arrive, drive, request
from benchmarks.servers import progress, running, wait_until
from cmb.queue.registry import queue_names
from cmb.redis.client import get_bulk_client
from matching.decisions.models import Decision
from matching.feed import history
from matching.feed.deck import Deck
from matching.feed.jobs import deal_ahead
from matching.learning.jobs import refill

LONGEST_P99 = 0.1
REQUESTS_PER_VISIT = 7
CONNECTIONS = 4
FIRST_STEP, PRECISION = 1.3, 1.05
# A new worker would start their periodic jobs at once.
QUEUES_LEFT_OUT = ("figures", "noon", "training")

Cards = list[dict[str, Any]]


class Design(NamedTuple):
    path: str
    reset: Callable[[Sequence[Member]], object] = lambda _: None
    #: How many visitors wait for its worker.
    backlog: Callable[[], int] = lambda: 0


@dataclass
class Spike:
    url: str
    members: Sequence[Member]
    matches: Mapping[int, str]
    quick: bool
    #: The seconds' worth of visitors that may still be waiting for the worker at the end.
    longest_lag: float = LONGEST_P99
    #: What else the machine does during each try.
    meanwhile: Callable[[], AbstractContextManager[object]] = nullcontext
    #: Further checks of a visitor's first page, which are not timed.
    check: Callable[[Member, Cards], object] = lambda *_: None
    _first_pages: list[tuple[Member, Cards]] = field(default_factory=list)

    def highest_rate(self, design: Design) -> float:
        """Requests per second with p99 under 100 ms, by bisection, or 0 if it cannot serve a visit a second."""
        gc.freeze()  # Else the load generator would pause to go through the right answers.
        self._most_taken(design, self.members[:16])  # To warm up.
        rate = self._most_taken(design, self.members[: 24 if self.quick else 120])
        held, failed = 0.0, math.inf
        for _ in range(2 if self.quick else 30):
            held, failed = (rate, failed) if self._holds(design, rate) else (held, rate)
            if failed <= max(held * PRECISION, REQUESTS_PER_VISIT):
                break
            rate = failed / FIRST_STEP if not held else min(held * FIRST_STEP, math.sqrt(held * failed))
        return held

    def figure(self, name: str, ours: float, theirs: float, *, times: float) -> Figure:
        figure = Figure.rate(name, "requests/s", ours, theirs, times=times)
        return replace(figure, met=bool(figure.met and ours)).unjudged_if(self.quick)

    def _most_taken(self, design: Design, members: Sequence[Member]) -> float:
        """Requests per second, at any latency. The search starts here."""

        def in_turn(share: Sequence[Member]) -> Visitor:
            for member in share:
                yield from self._visit(design, member)

        with self._try(design, members):
            started = time.perf_counter()
            drive(self.url, [in_turn(members[at::CONNECTIONS]) for at in range(CONNECTIONS)])
            wait_until(lambda: not design.backlog(), "the worker")
            return REQUESTS_PER_VISIT * len(members) / (time.perf_counter() - started)

    def _holds(self, design: Design, rate: float) -> bool:
        visits = rate / REQUESTS_PER_VISIT
        with self._try(design, members := self.members[: max(10, int(visits * (1.5 if self.quick else 6)))]):
            try:
                latencies = arrive(self.url, [self._visit(design, member) for member in members], visits)
            except BusyError:
                progress(f"{design.path} at {rate:.0f} requests/s: refused a request")
                time.sleep(2)  # For those that are still under way.
                return False
            p99, backlog = float(np.quantile(latencies, 0.99)), design.backlog()
        progress(f"{design.path} at {rate:.0f} requests/s: p99 {p99 * 1000:.0f} ms, {backlog} left for the worker")
        return p99 < LONGEST_P99 and backlog <= max(1, visits * self.longest_lag)

    @contextmanager
    def _try(self, design: Design, members: Sequence[Member]) -> Iterator[None]:
        recent = datetime.now(UTC) - timedelta(days=1)
        Decision.objects.filter(viewer__in=[member.pk for member in self.members], at__gt=recent).delete()
        design.reset(members)
        with self.meanwhile():
            yield
        wait_until(lambda: not design.backlog(), "the worker")
        while self._first_pages:
            self.check(*self._first_pages.pop())

    def _visit(self, design: Design, member: Member) -> Visitor:
        """Read the feed, like one of three and pass two, report the rest seen, write to a match, and read again."""
        feed = request(f"{design.path}/feed/?limit={PAGE}", member.token)
        first = msgspec.json.decode((yield feed))["results"]
        for place, card in enumerate(first[:3]):
            decision = "like" if place == member.pk % 3 else "pass"
            yield request(f"{design.path}/decisions/", member.token, {"profile": card["id"], "decision": decision})
        yield request(f"{design.path}/seen/", member.token, {"profiles": [card["id"] for card in first[3:]]})
        message = {"text": "An invented message.", "client_id": secrets.token_hex(8)}
        yield request(f"{OURS}/matches/{self.matches[member.pk]}/messages/", member.token, message)
        second = msgspec.json.decode((yield feed))["results"]
        shown = {pk_of(card) for card in first + second}
        if len(shown) != 2 * PAGE or not shown <= member.showable:
            raise RuntimeError(f"{design.path} gave member {member.pk} a wrong page")
        self._first_pages.append((member, first))


def forget_visits(members: Sequence[Member]) -> None:
    """Nobody starts with a deck, so all dealing is timed."""
    for member in members:
        Deck(get_bulk_client(), member.pk).discard()
        history.rebuild_filter(member.pk)


def our_backlog() -> int:
    """A visitor counts once, though they wait for both a refill and a deal."""
    keys = (f"queue:{{{job.name}}}:{part}" for job in (refill, deal_ahead) for part in ("since", "retry"))
    return len({visitor for key in keys for visitor, _ in get_bulk_client().zscan_iter(key, count=1000)})


def run_periodic_jobs() -> None:
    """While the world is still empty, so that a worker's start is no part of the spike."""
    subprocess.run([*_worker_command(), "--until-empty"], check=True, stdout=subprocess.DEVNULL)


@contextmanager
def our_worker() -> Iterator[None]:
    with running(_worker_command()):
        deal_ahead.enqueue("0")
        wait_until(lambda: not our_backlog(), "the worker")
        yield


def _worker_command() -> list[str]:
    queues = (f"--queue={name}" for name in queue_names() if name not in QUEUES_LEFT_OUT)
    return [sys.executable, "-m", "cmb", "worker", *queues]
