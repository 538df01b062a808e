"""Connections for hot paths. Taking one from redis-py's pool and giving it back costs more than a round trip."""

import os
from typing import Any

from redis import ConnectionPool


def borrow(pool: Any) -> Any:
    """A connection that is ready for a command. Return it with `give_back`."""
    try:
        connection = vars(pool)["kept_out"].pop()
    except LookupError:
        return pool.get_connection()
    if connection.pid != os.getpid():  # It belongs to the process that this one was forked from.
        return borrow(pool)
    try:
        pool.ensure_connection(connection)
    except BaseException:
        pool.release(connection)
        raise
    return connection


def give_back(pool: Any, connection: Any) -> None:
    if type(pool) is ConnectionPool:
        vars(pool).setdefault("kept_out", []).append(connection)
    else:
        pool.release(connection)  # Sentinel's drops those to a former primary.
