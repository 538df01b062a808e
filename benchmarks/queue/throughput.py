"""No-op jobs, first enqueued by this process and then finished by one worker process, whose start-up is not timed."""

import time
from collections.abc import Iterator
from statistics import median

from django.conf import settings

from benchmarks.figures import Figure
from benchmarks.queue.contenders import BATCHED, SINGLY, Contender, Handler
from benchmarks.queue.processes import FORK, forked
from benchmarks.servers import progress
from cmb.redis.client import get_client


class Tally:
    """Lives in the worker, and reports once every item has been handled."""

    def __init__(self) -> None:
        self.expected: set[str] = set()
        self.began = 0.0
        self.reports, self._sender = FORK.Pipe(duplex=False)

    def handler(self) -> Handler:
        def handle(item: str) -> None:
            self.began = self.began or time.perf_counter()
            self.expected.remove(item)
            if not self.expected:
                self._sender.send(time.perf_counter() - self.began)

        return handle


def figures(*, jobs: int, rounds: int) -> Iterator[Figure]:
    tally = Tally()
    contenders = {name: make(settings.REDIS_URL, tally.handler()) for name, make in (SINGLY | BATCHED).items()}
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, contender in contenders.items():
            progress(name)
            times[name].append(_seconds_per_job(contender, tally, jobs * (10 if name in BATCHED else 1)))

    rates = {name: 1 / median(map(sum, pairs)) for name, pairs in times.items()}
    for name, pairs in times.items():
        yield Figure(f"{name}: enqueued", "jobs/s", 1 / median(enqueue for enqueue, _ in pairs))
        yield Figure(f"{name}: finished", "jobs/s", 1 / median(finish for _, finish in pairs))
        yield Figure(f"{name}: enqueued and finished", "jobs/s", rates[name])
    for (ours, *baselines), target in ((SINGLY, 1), (BATCHED, 5)):
        fastest = max(baselines, key=rates.__getitem__)
        title = f"{ours}: enqueued and finished, beside {fastest}"
        yield Figure.rate(title, "jobs/s", rates[ours], rates[fastest], times=target)


def _seconds_per_job(contender: Contender, tally: Tally, jobs: int) -> tuple[float, float]:
    get_client().flushall()
    items = [str(number) for number in range(jobs)]
    tally.expected = set(items)
    began = time.perf_counter()
    contender.enqueue(items)
    enqueueing = time.perf_counter() - began
    with forked(contender.work):
        if not tally.reports.poll(120):
            raise TimeoutError("The worker did not finish every job.")
        return enqueueing / jobs, tally.reports.recv() / jobs
