import os
import signal
import sys
from pathlib import Path

import psycopg
import pytest
from django.conf import settings

from benchmarks.servers import free_port, postgres_server, redis_server, running, wait_until
from cmb.queue.structure import WAKE_CHANNEL, Counts, PriorityQueue
from cmb.redis.client import connect


@pytest.fixture(scope="module")
def data_dir(tmp_path_factory):
    return tmp_path_factory.mktemp("worker")


@pytest.fixture
def worker(data_dir):
    def start(*arguments, **environment):
        defaults = {"DJANGO_SETTINGS_MODULE": "cmb.settings", "CMB_DATA_DIR": data_dir, "REDIS_URL": settings.REDIS_URL}
        command = [sys.executable, "-P", Path(__file__).with_name("worker_process.py"), *arguments]
        return running(command, env={**os.environ, **defaults, **environment}, stop=signal.SIGKILL)

    return start


@pytest.mark.thorough
def test_sigterm_finishes_the_running_item_and_starts_no_other(worker, redis):
    queue = PriorityQueue(redis, "slow")
    queue.enqueue({"a": 0, "b": 0})
    with worker("--grace=60") as process:
        wait_until(lambda: redis.llen("started") and redis.pubsub_numsub(WAKE_CHANNEL)[0][1], "the first item")
        process.terminate()
        wait_until(lambda: not redis.pubsub_numsub(WAKE_CHANNEL)[0][1], "the signal to be noticed")
        redis.set("go", 1)
        assert process.wait(60) == 0
    counts = queue.counts()
    assert (redis.lrange("done", 0, -1), counts.due, counts.leased) == ([b"a"], 1, 0)


@pytest.mark.thorough
def test_an_item_that_outlasts_the_grace_is_left_to_its_lease(worker, redis):
    queue = PriorityQueue(redis, "slow")
    queue.enqueue({"a": 0})
    with worker("--grace=0.1") as process:
        wait_until(lambda: redis.llen("started"), "the item")
        process.terminate()
        assert process.wait(60) == 0
    assert queue.counts().leased == 1


@pytest.mark.slow
def test_an_item_that_kills_its_worker_does_not_loop_for_ever(worker, redis):
    queue = PriorityQueue(redis, "deadly")
    queue.enqueue({"a": 0, "killer": 0, "z": 0})
    for _ in range(2):
        with worker() as process:
            assert process.wait(60) == -signal.SIGKILL
    with worker():
        wait_until(lambda: queue.counts() == Counts(dead=1), "the dead letter")
    assert (set(redis.lrange("done", 0, -1)), queue.dead_letters()[0].item) == ({b"a", b"z"}, "killer")


@pytest.mark.thorough
def test_the_worker_outlives_a_restart_of_redis(worker):
    port = free_port()
    with worker(REDIS_URL=f"redis://127.0.0.1:{port}") as process:
        for _ in range(2):
            with redis_server(port=port) as url:
                client = connect(url)
                PriorityQueue(client, "query").enqueue({"a": 0})
                wait_until(lambda client=client: client.llen("done"), "the item")
        assert process.poll() is None


@pytest.mark.postgres
def test_the_worker_outlives_a_database_that_drops_and_refuses_connections(worker, redis):
    queue = PriorityQueue(redis, "query")
    with postgres_server("fsync=off") as url, psycopg.connect(url, autocommit=True) as admin:
        admin.execute("CREATE DATABASE product")
        drop = "SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity WHERE datname = 'product'"
        with worker(DATABASE_URL=url.removesuffix("postgres") + "product"):
            for done, item in enumerate(["first", "after a drop"], start=1):
                queue.enqueue({item: 0})
                wait_until(lambda done=done: redis.llen("done") == done, item)
                admin.execute(drop)
            admin.execute("ALTER DATABASE product ALLOW_CONNECTIONS false")
            admin.execute(drop)
            queue.enqueue({"refused": 0})
            wait_until(lambda: queue.counts().retrying, "the outage")
            admin.execute("ALTER DATABASE product ALLOW_CONNECTIONS true")
            wait_until(lambda: redis.llen("done") == 3 and queue.counts() == Counts(), "the recovery")
