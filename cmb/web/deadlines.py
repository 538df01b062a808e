"""Ends a request's wait for the database, whether its query is working or waiting for a lock.

On PostgreSQL the query is cancelled from here. Unlike `statement_timeout`, that sets nothing on the session, so it
works through a pooler and never cuts off a job, a loader or a migration.
"""

import logging
import threading
import time
import weakref
from typing import Any, NamedTuple

import psycopg
from django.conf import settings
from django.db import Error, connections
from psycopg.pq import TransactionStatus

logger = logging.getLogger(__name__)

API_SECONDS = 5.0
PAGE_SECONDS = 60.0
# Many members may want one row. So many API requests of a process may wait for locks, and later ones are cut short.
MOST_STUCK = 6
STUCK_SECONDS = 0.2
_TICK_SECONDS = 0.05


class _Request(NamedTuple):
    started: float
    seconds: float
    database: Any


class _Thread:
    def __init__(self) -> None:
        self.database = connections["default"]
        self.is_postgresql = self.database.vendor == "postgresql"
        self.lock_seconds = 0.0
        # A WSGI server ends idle threads, whose connections would stay open until a full garbage collection.
        weakref.finalize(self, self.database.close).atexit = False

    def wait_for_sqlite(self, seconds: float) -> None:
        self.lock_seconds, database = seconds, self.database
        options = {**database.settings_dict["OPTIONS"], "timeout": seconds}
        database.settings_dict = {**database.settings_dict, "OPTIONS": options}  # Other threads share the original.
        if database.connection:
            database.connection.execute(f"PRAGMA busy_timeout = {seconds * 1000:.0f}")


_local = threading.local()
_requests: dict[int, _Request] = {}  # By thread.
_watching = threading.Lock()
_asking = threading.Lock()


def start(seconds: float) -> None:
    if not (thread := getattr(_local, "thread", None)):
        thread = _local.thread = _Thread()
        if thread.is_postgresql and _watching.acquire(blocking=False):  # Never released: a process needs one watcher.
            threading.Thread(target=_watch, name="deadlines", daemon=True).start()
    if thread.is_postgresql:
        _requests[threading.get_ident()] = _Request(time.monotonic(), seconds, thread.database)
    elif seconds != thread.lock_seconds:
        thread.wait_for_sqlite(seconds)


def stop() -> None:
    _requests.pop(threading.get_ident(), None)


def _watch() -> None:
    ticks: dict[_Request, int] = {}
    while True:
        time.sleep(_TICK_SECONDS)
        # Counted in a row, so that a request which is late for another reason may finish its quick queries.
        ticks = {request: ticks.get(request, 0) + 1 for request in _requests.copy().values() if _is_querying(request)}
        stuck = [request for request, count in ticks.items() if count * _TICK_SECONDS >= STUCK_SECONDS]
        stuck.sort(key=lambda request: request.started)
        for request in stuck:
            if time.monotonic() - request.started > request.seconds:
                del ticks[request]
                _cancel(request)
        in_api = [request for request in stuck if request.seconds <= API_SECONDS and request in ticks]
        if len(in_api) > MOST_STUCK and _asking.acquire(blocking=False):
            # On another thread, since a database that does not answer must not stop this one.
            threading.Thread(target=_cut_surplus, args=(in_api,), name="locks", daemon=True).start()


def _cut_surplus(stuck: list[_Request]) -> None:
    """Only the database knows a query that waits for a lock from one on a slow machine, which is left to finish."""
    try:
        with connections["default"].cursor() as cursor:
            cursor.execute("SELECT pid FROM pg_locks WHERE NOT granted")
            blocked = {pid for (pid,) in cursor.fetchall()}
        if settings.TRANSACTION_POOLING:  # A pooler hides which server process runs whose query.
            waiting = stuck[: len(blocked)]
        else:
            waiting = [request for request in stuck if _server_process(request) in blocked]
        for request in waiting[MOST_STUCK:]:
            _cancel(request)
    except (Error, psycopg.Error) as error:
        logger.warning("The database did not say who waits for locks: %s", error)
    finally:
        connections.close_all()
        time.sleep(STUCK_SECONDS)
        _asking.release()


def _server_process(request: _Request) -> int | None:
    connection = request.database.connection
    return connection.pgconn.backend_pid if connection else None


def _is_querying(request: _Request) -> bool:
    connection = request.database.connection
    return connection is not None and bool(connection.pgconn.transaction_status == TransactionStatus.ACTIVE)


def _cancel(request: _Request) -> None:
    try:
        if request in _requests.copy().values() and (connection := request.database.connection):
            connection.cancel_safe(timeout=1)
    except psycopg.Error as error:
        logger.warning("A late query could not be cancelled: %s", error)
