import shutil
from contextlib import contextmanager
from functools import partialmethod

import fakeredis
import pytest
from django.conf import settings
from django.db import connection, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from redis.connection import AbstractConnection
from redis.exceptions import ConnectionError as RedisConnectionError

from benchmarks.replicated import redis_cluster
from benchmarks.servers import postgres_server
from cmb.durability import outbox, repair
from cmb.events import SUBSCRIBERS
from cmb.indexes import INDEXES
from cmb.redis.client import get_client
from cmb.redis.cluster import Cluster
from cmb.runtime import startup


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="run on a private PostgreSQL instead of SQLite")
    parser.addoption("--cluster", action="store_true", help="run on a private three-node Redis Cluster")


@pytest.fixture(scope="session", autouse=True)
def _redis_server():
    startup.attach_redis()
    if not settings.CLUSTER_PORT:
        yield
        return
    with redis_cluster(port=settings.CLUSTER_PORT), pytest.MonkeyPatch.context() as patch:
        # Tests use these on all of Redis, but the client would send them to one node.
        for name in ("keys", "dbsize", "pubsub_numsub", "client_kill_filter", "config_resetstat"):
            patch.setattr(Cluster, name, partialmethod(getattr(Cluster, name), target_nodes="primaries"))
        yield


@pytest.fixture(scope="session")
def django_db_modify_db_settings(_redis_server):
    if settings.POSTGRES_PORT:
        with postgres_server("fsync=off", port=settings.POSTGRES_PORT):
            yield
    else:
        yield


@pytest.fixture(autouse=True)
def redis():
    """A real Redis, private to this process and emptied for each test."""
    get_client().flushall()
    return get_client()


@pytest.fixture
def own_hooks():
    """The test may add subscribers and indexes, which are forgotten after it."""
    with SUBSCRIBERS.isolated(), outbox.HANDLERS.isolated(), INDEXES.isolated():
        yield


@pytest.fixture
def fake_redis():
    return fakeredis.FakeRedis()


@pytest.fixture
def redis_down(monkeypatch):
    """`with redis_down():` makes every Redis call fail."""

    def refuse(*args, **kwargs):
        raise RedisConnectionError("Connection refused")

    @contextmanager
    def outage():
        with monkeypatch.context() as patch:
            patch.setattr(AbstractConnection, "send_packed_command", refuse)
            yield

    return outage


@pytest.fixture(autouse=True)
def _commit_hooks(monkeypatch):
    """Run `on_commit` hooks when they would run outside the transaction that wraps a test."""
    leave, on_commit = transaction.Atomic.__exit__, BaseDatabaseWrapper.on_commit

    def run_hooks():
        if connection.atomic_blocks and all(block._from_testcase for block in connection.atomic_blocks):
            while connection.run_on_commit:
                connection.run_on_commit.pop(0)[1]()

    def leave_then_run(self, *error):
        leave(self, *error)
        if not self._from_testcase:
            run_hooks()

    def register_then_run(self, *args, **kwargs):
        on_commit(self, *args, **kwargs)
        run_hooks()

    monkeypatch.setattr(transaction.Atomic, "__exit__", leave_then_run)
    monkeypatch.setattr(BaseDatabaseWrapper, "on_commit", register_then_run)


@pytest.fixture
def page():
    """A Playwright page in the Chromium on PATH. Use it with `live_server`, in a test marked `browser`."""
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert program, "Browser tests need Chromium on PATH."
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")  # Playwright runs an event loop in this thread.
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])
        yield browser.new_page(viewport={"width": 1360, "height": 900})
        browser.close()


@pytest.fixture
def town(db, redis):
    """An empty service whose Redis is known to be consistent."""
    repair.rebuild_indexes()
