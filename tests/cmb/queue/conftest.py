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
    declared = registry.JOBS.copy()
    registry.JOBS.clear()
    yield
    registry.JOBS.clear()
    registry.JOBS.update(declared)


class Clock:
    def __init__(self, redis):
        self.redis = redis
        self.set(datetime.now(UTC))

    def set(self, now):
        self.now = now
        # In another database, so that a test can empty Redis and keep the time.
        self.redis.eval(
            "redis.call('SELECT', 9) redis.call('DEL', 'clock') redis.call('RPUSH', 'clock', ARGV[1], ARGV[2])",
            0,
            int(now.replace(microsecond=0).timestamp()),
            now.microsecond,
        )

    def advance(self, **duration):
        self.set(self.now + timedelta(**duration))


@pytest.fixture
def clock(redis, monkeypatch, tmp_path):
    """Real Redis and the real scripts, with TIME answered by the test."""
    read = b"redis.call('SELECT', 9) local clock = redis.call('LRANGE', 'clock', 0, 1) redis.call('SELECT', 0)"
    for name, script in structure.SCRIPTS.items():
        before, found, after = script.source.partition(b"local clock = redis.call('TIME')")
        assert found
        (tmp_path / name).write_bytes(before + read + after)
        monkeypatch.setitem(structure.SCRIPTS, name, Script(tmp_path / name))
    return Clock(redis)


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
