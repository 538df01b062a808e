"""Workers are killed with SIGKILL while items are enqueued again, many of them while they are held.

The evidence does not come from Redis. A handler holds a kernel lock on each of its items, which only its return or
death ends, so a second holder finds it taken. Requests and answers are numbered in shared memory.
"""

import fcntl
import random
import tempfile
import time
from collections.abc import Iterator
from datetime import timedelta

from benchmarks.figures import Figure
from benchmarks.queue.processes import FORK, kill, start, worker
from benchmarks.servers import progress, wait_until
from cmb.queue.jobs import batch_job
from cmb.queue.structure import Counts

WORKERS = 3
SECONDS_BETWEEN_KILLS = 0.15


def figures(*, jobs: int) -> Iterator[Figure]:
    progress(f"{jobs:,} jobs under SIGKILL")
    asked, answered, running, interrupted, overlaps = (FORK.RawArray("i", jobs) for _ in range(5))
    chance = random.Random(1)

    with tempfile.TemporaryFile() as locks:

        @batch_job("killed", queue="killed", size=50, lease=timedelta(seconds=2))
        def handle(items: list[str]) -> None:
            requests = {int(item): asked[int(item)] for item in items}
            for number in requests:
                try:
                    fcntl.lockf(locks, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, number)
                except OSError:
                    overlaps[number] += 1
                interrupted[number] += running[number]
                running[number] = 1
            time.sleep(0.0002 * len(items))
            for number, request in requests.items():
                answered[number], running[number] = request, 0
            fcntl.lockf(locks, fcntl.LOCK_UN)

        def ask(numbers: list[int], priority: float) -> None:
            for number in numbers:
                asked[number] += 1
            handle.enqueue_many(map(str, numbers), priority=priority)

        ask(list(range(jobs)), 0)
        workers, kills = [start(worker("killed")) for _ in range(WORKERS)], 0
        try:
            while handle.structure.counts().due:
                time.sleep(SECONDS_BETWEEN_KILLS)
                ask([number for number, flag in enumerate(running[:]) if flag][-100:], 1)
                kill(workers.pop(chance.randrange(WORKERS)))
                workers.append(start(worker("killed")))
                kills += 1
            wait_until(lambda: (left := handle.structure.counts()) == Counts(dead=left.dead), "the queue to empty")
        finally:
            for process in workers:
                kill(process)

    yield Figure.at_least("workers killed", "processes", kills, 1)
    yield Figure.at_least("jobs cut short by a kill and run again", "jobs", sum(interrupted), 1)
    lost = sum(request != answer for request, answer in zip(asked, answered, strict=True))
    yield Figure.at_most(f"lost, of {jobs:,}", "jobs", lost, 0)
    yield Figure.at_most("held by two workers at once", "jobs", sum(overlaps), 0)
