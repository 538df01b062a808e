"""Jobs of random priority going through a queue whose depth stays the same."""

import random
import time
from collections.abc import Iterator
from itertools import count
from statistics import median

from benchmarks.figures import Figure
from benchmarks.servers import progress
from cmb.queue.registry import BatchJob
from cmb.queue.runner import Runner
from cmb.redis.client import get_client

SHALLOW = 1_000
ROUNDS = 7


def figures(*, deep: int) -> Iterator[Figure]:
    progress(f"{deep:,} items waiting")
    get_client().flushall()
    chance, numbers = random.Random(1), count()

    def new_items(size: int) -> dict[str, float]:
        return {str(next(numbers)): chance.random() for _ in range(size)}

    def seconds_per_job(depth: int, size: int, steps: int) -> float:
        job = BatchJob(name=f"depth.{depth}", handler=len, size=size)
        job.enqueue_many(new_items(depth - job.structure.counts().due))
        runner, batches = Runner(job), [new_items(size) for _ in range(steps)]
        began = time.perf_counter()
        for batch in batches:
            job.enqueue_many(batch)
            runner.step()
        runner.flush()
        seconds = time.perf_counter() - began
        if (runner.succeeded, job.structure.counts().due) != (size * steps, depth):
            raise AssertionError("The queue did not keep its depth.")
        return seconds / runner.succeeded

    for name, size, steps in (("one at a time", 1, 1_000), ("batched", 100, 100)):
        pairs = [[seconds_per_job(depth, size, steps) for depth in (deep, SHALLOW)] for _ in range(ROUNDS)]
        when_deep, when_shallow = (median(times) * 1e6 for times in zip(*pairs, strict=True))
        yield Figure.within(
            f"{name}: {deep:,} waiting, beside {SHALLOW:,}", "µs/job", when_deep, when_shallow, times=1.5
        )
    get_client().flushall()
