import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest

from cmb.queue import registry, structure
from cmb.queue.worker import Worker
from cmb.redis.scripts import Script


@pytest.fixture(autouse=True)
def _own_jobs():
    """Each test declares the jobs that it needs, and sees no others."""
    with registry.JOBS.isolated(empty=True):
        yield


class Clock:
    def __init__(self):
        self.set(datetime.now(UTC))

    def set(self, now):
        self.now = now

    def advance(self, **duration):
        self.set(self.now + timedelta(**duration))


@pytest.fixture
def clock(monkeypatch, tmp_path):
    """Real Redis and the real scripts, which take the time from two further arguments instead of TIME."""
    clock = Clock()

    class TimedScript(Script):
        def __call__(self, client, keys, args=()):
            now = clock.now
            return super().__call__(client, keys, [*args, now.microsecond, int(now.replace(microsecond=0).timestamp())])

    for name, script in structure.SCRIPTS.items():
        before, found, after = script.source.partition(b"redis.call('TIME')")
        assert found
        (tmp_path / name).write_bytes(before + b"{table.remove(ARGV), (table.remove(ARGV))}" + after)
        monkeypatch.setitem(structure.SCRIPTS, name, TimedScript(tmp_path / name))
    return clock


@pytest.fixture
def working(transactional_db):
    """`with working():` runs a worker on the declared jobs, in threads of this process."""

    @contextmanager
    def run(grace=30):
        worker = Worker(registry.jobs_in())
        thread = threading.Thread(target=worker.run, kwargs={"grace": grace})
        thread.start()
        try:
            yield worker
        finally:
            worker.stop()
            thread.join()

    return run
