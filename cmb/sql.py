"""Hand-written SQL for the few paths where the ORM's own time would dominate. It runs on SQLite and PostgreSQL."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec
import psycopg
from django.db import connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Model

_PARAMETER = re.compile(r"(?<!:):([a-z_]+)")
_LIST = re.compile(r"(IN|FROM) (INTEGERS|TEXTS)\(:(\w+)\)")
_SQLITE_LISTS = {"IN": "IN (SELECT value FROM json_each(:{name}))", "FROM": "FROM json_each(:{name})"}
_POSTGRESQL_LISTS = {"IN": "= ANY(:{name}::{type}[])", "FROM": "FROM unnest(:{name}::{type}[]) AS listed(value)"}
_TYPES = {"INTEGERS": "bigint", "TEXTS": "text"}


def configure_connection(connection: BaseDatabaseWrapper, **_: Any) -> None:
    if connection.vendor == "postgresql":
        # Planning a prepared statement anew for each call takes longer than running it.
        connection.connection.execute("SET plan_cache_mode = force_generic_plan; SET jit = off")
        vars(connection)["statement_cursors"] = {}


class Statement:
    """One prepared statement.

    Parameters are `:name`. Lists are written `IN INTEGERS(:name)` or `IN TEXTS(:name)`, so that the statement's text
    does not depend on their length; `FROM INTEGERS(:name)` is a table with the column `value`.
    Values arrive as the driver gives them, without the ORM's conversions.
    """

    def __init__(self, sql: str) -> None:
        def with_lists(forms: dict[str, str]) -> str:
            return _LIST.sub(lambda found: forms[found[1]].format(name=found[3], type=_TYPES[found[2]]), sql)

        self._lists = {name: kind for _, kind, name in _LIST.findall(sql)}
        self._sqlite = with_lists(_SQLITE_LISTS)
        self._postgresql = _PARAMETER.sub(r"%(\1)s", with_lists(_POSTGRESQL_LISTS).replace("%", "%%"))

    def rows(self, **parameters: Any) -> list[tuple[Any, ...]]:
        connection: Any = connections["default"]
        if connection.connection is None:
            connection.ensure_connection()
        on_postgresql = connection.vendor == "postgresql"
        for name, kind in self._lists.items():
            listed = msgspec.json.encode(parameters[name]).decode()
            if not on_postgresql:
                parameters[name] = listed
            elif kind == "INTEGERS":
                parameters[name] = f"{{{listed[1:-1]}}}"  # Far quicker than psycopg's own list adapter.
        if connection.queries_logged:
            connection.queries_log.append({"sql": self._sqlite, "time": "0"})
        with connection.wrap_database_errors:
            if not on_postgresql:
                return list(connection.connection.execute(self._sqlite, parameters))
            # A cursor that repeats its query keeps its adapters, which take longer to build than the query to run.
            cursor = connection.statement_cursors.get(self)
            if cursor is None:
                cursor = connection.statement_cursors[self] = psycopg.Cursor(connection.connection)
            cursor.execute(self._postgresql, parameters, prepare=True, binary=True)
            return cursor.fetchall() if cursor.rownumber is not None else []


_advisory_lock = Statement("SELECT pg_advisory_xact_lock(:low::integer, :high::integer)")


def lock_pair(one: int, other: int) -> None:
    """Make transactions on the same two ids take turns. SQLite's already do, since it has one writer."""
    if connections["default"].vendor == "postgresql":
        _advisory_lock.rows(low=min(one, other), high=max(one, other))


def timestamp(moment: datetime) -> str:
    """A moment as SQLite's columns hold it. PostgreSQL reads the same text, since connections are in UTC."""
    return str(moment.astimezone(UTC).replace(tzinfo=None))


def insert_many(model: type[Model], columns: Sequence[str], rows: Iterable[Sequence[Any]], conflict: str = "") -> int:
    """Insert rows of plain values (dates as ISO text, moments from `timestamp`), and count those written.

    `conflict` is an ON CONFLICT clause. Call it inside a transaction: SQLite would otherwise commit each row.
    """
    connection = connections["default"]
    table, names = model._meta.db_table, ", ".join(f'"{column}"' for column in columns)
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            marks = ", ".join(["%s"] * len(columns))
            cursor.executemany(f"INSERT INTO {table} ({names}) VALUES ({marks}) {conflict}", list(rows))
        else:
            records = msgspec.json.encode([dict(zip(columns, row, strict=True)) for row in rows]).decode()
            source = f"SELECT {names} FROM json_populate_recordset(NULL::{table}, %s)"
            cursor.execute(f"INSERT INTO {table} ({names}) {source} {conflict}", [records])
        return int(cursor.rowcount)
