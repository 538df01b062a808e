"""What a worker with all of the product's jobs costs while there is nothing to do, and how soon it wakes."""

import time
from collections.abc import Iterator

from benchmarks.figures import Figure
from benchmarks.queue.processes import FORK, forked, worker
from benchmarks.servers import progress
from cmb.durability import repair
from cmb.queue.jobs import job

WAKE_UPS = 100


def figures(*, seconds: float) -> Iterator[Figure]:
    progress("an idle worker")
    repair.rebuild_indexes(report=lambda _: None)
    reports, sender = FORK.Pipe(duplex=False)
    probe = job("probe")(lambda _: sender.send((time.monotonic(), time.process_time())))

    def wake() -> tuple[float, float]:
        """The delay until the handler ran, and the worker's CPU time by then."""
        asked = time.monotonic()
        probe.enqueue("now")
        if not reports.poll(60):
            raise TimeoutError("The worker did not wake.")
        ran, cpu = reports.recv()
        return ran - asked, cpu

    with forked(worker()):
        wake()
        time.sleep(1)  # Periodic jobs have their first run.
        _, cpu_before = wake()
        time.sleep(seconds)
        _, cpu_after = wake()
        delays = []
        for _ in range(WAKE_UPS):
            time.sleep(0.02)
            delays.append(wake()[0])
    yield Figure("CPU of an idle worker", "% of a core", 100 * (cpu_after - cpu_before) / seconds)
    yield Figure.at_most(f"slowest of {WAKE_UPS} wake-ups", "ms", max(delays) * 1e3, 50)
