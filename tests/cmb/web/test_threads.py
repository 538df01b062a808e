"""Threads, lanes and deadlines."""

import asyncio
import gc
import threading
import time
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest
from django.conf import settings
from django.db import OperationalError, connection, transaction

from cmb.errors import OverloadedError
from cmb.web import deadlines, lanes, threads

on_postgresql = pytest.mark.skipif(not settings.POSTGRES_PORT, reason="needs --postgres")


def in_loop(test):
    """On a thread of its own, since a browser test may have left a loop running on this one."""
    with ThreadPoolExecutor(1) as pool:
        pool.submit(asyncio.run, test()).result(60)


def test_slow_work_gets_spare_threads_and_past_the_last_one_work_is_refused_unrun(monkeypatch):
    async def test():
        pool, released, ran = threads.Threads(usual=1, most=2), threading.Event(), []
        stuck = [pool.run(released.wait)]
        assert await pool.run(lambda: "quick") == "quick"
        started = threading.Event()
        stuck.append(pool.run(lambda: started.set() or released.wait()))
        await asyncio.to_thread(started.wait)
        monkeypatch.setattr(threads, "LONGEST_WAIT_SECONDS", 0)
        with pytest.raises(OverloadedError):
            await pool.run(lambda: ran.append(True))
        monkeypatch.setattr(threads, "LONGEST_WAIT_SECONDS", 30)
        released.set()
        await asyncio.gather(*stuck, pool.run(list))
        assert ran == []

    monkeypatch.setattr(threads, "LONGEST_WAIT_SECONDS", 30)
    in_loop(test)


def test_work_for_which_a_thread_can_be_had_is_never_refused(monkeypatch):
    async def test():
        pool, together = threads.Threads(usual=1, most=4), threading.Barrier(4, timeout=30)
        assert sorted(await asyncio.gather(*(pool.run(together.wait) for _ in range(4)))) == [0, 1, 2, 3]

    monkeypatch.setattr(threads, "LONGEST_WAIT_SECONDS", 0)
    in_loop(test)


def test_the_thread_that_worked_last_works_next():
    async def test():
        pool, used = threads.Threads(usual=3, most=3), set()
        await pool.run(list)
        for _ in range(6):
            while len(pool._idle) < 3:
                await asyncio.sleep(0.001)
            used.add(await pool.run(threading.get_ident))
        assert len(used) < 3  # A thread on its way to rest can be passed over.

    in_loop(test)


def test_time_for_which_the_process_stood_still_is_not_waiting(monkeypatch):
    async def test():
        pool, released = threads.Threads(usual=1, most=1), threading.Event()
        queued = [pool.run(released.wait) for _ in range(3)]
        monkeypatch.setattr(threads, "monotonic", lambda: time.monotonic() + 600)
        await asyncio.sleep(0.05)
        released.set()
        assert await asyncio.gather(*queued) == [True] * 3

    monkeypatch.setattr(threads, "LONGEST_WAIT_SECONDS", 30)
    in_loop(test)


def test_a_lane_keeps_its_width_refuses_past_its_length_and_holds_up_no_other(monkeypatch):
    async def test():
        turns = lanes.Lanes(width=2, length=2)
        for lane in "aab":
            await turns.enter(lane)
        first, second = (asyncio.create_task(turns.enter("a")) for _ in range(2))
        await asyncio.sleep(0)
        with pytest.raises(OverloadedError):
            await turns.enter("a")
        turns.leave("a")
        await first
        assert not second.done()
        second.cancel()
        await asyncio.wait([second])
        monkeypatch.setattr(lanes, "LONGEST_WAIT_SECONDS", 0)
        with pytest.raises(OverloadedError):
            await turns.enter("a")
        turns.leave("a")
        await turns.enter("a")

    in_loop(test)


def write_within(seconds, sql="UPDATE django_content_type SET model = model"):
    deadlines.start(seconds)
    try:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(sql)
    except OperationalError:
        return "cut short"
    finally:
        deadlines.stop()
    return "done"


@pytest.fixture
def lock(transactional_db):
    held = transaction.atomic()
    held.__enter__()
    with connection.cursor() as cursor:
        cursor.execute("UPDATE django_content_type SET model = model")
        assert cursor.rowcount
    yield lambda: held.__exit__(None, None, None)
    if connection.in_atomic_block:
        held.__exit__(None, None, None)


def test_a_request_gives_up_on_a_lock_and_its_thread_works_on(lock):
    with ThreadPoolExecutor(1) as pool:
        waited = pool.submit(write_within, 0.1)
        try:
            assert waited.result(20) == "cut short"
        finally:
            lock()
        assert pool.submit(write_within, 30).result() == "done"


@on_postgresql
def test_only_so_many_requests_wait_for_a_lock(lock, monkeypatch):
    monkeypatch.setattr(deadlines, "API_SECONDS", 60)
    monkeypatch.setattr(deadlines, "MOST_STUCK", 2)
    with ThreadPoolExecutor(5) as pool:
        finished = as_completed([pool.submit(write_within, 60) for _ in range(5)], 30)
        try:
            assert [next(finished).result() for _ in range(3)] == ["cut short"] * 3
        finally:
            lock()
        assert [one.result() for one in finished] == ["done"] * 2


@on_postgresql
def test_queries_that_are_merely_slow_all_finish(transactional_db, monkeypatch):
    monkeypatch.setattr(deadlines, "API_SECONDS", 60)
    monkeypatch.setattr(deadlines, "MOST_STUCK", 1)
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(write_within, [60] * 3, ["SELECT pg_sleep(0.6)"] * 3)) == ["done"] * 3


@on_postgresql
def test_a_thread_that_ends_closes_its_connection(transactional_db):
    gc.disable()
    try:
        with ThreadPoolExecutor(1) as pool:
            opened = pool.submit(lambda: write_within(30) and connection.connection).result()
            assert not opened.closed
        assert opened.closed
    finally:
        gc.enable()
