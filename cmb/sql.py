"""Hand-written SQL for the few paths where the ORM's own time would dominate. It runs on SQLite and PostgreSQL."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any

import msgspec
from django.conf import settings
from django.db import connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Model

from cmb.prepared import Call, Result, Session

_PARAMETER = re.compile(r"(?<!:):([a-z_]+)")
_LIST = re.compile(r"(IN|FROM) (INTEGERS|TEXTS)\(:(\w+)\)")
_SQLITE_LISTS = {"IN": "IN (SELECT value FROM json_each(:{name}))", "FROM": "FROM json_each(:{name})"}
_POSTGRESQL_LISTS = {"IN": "= ANY(:{name}::{type}[])", "FROM": "FROM unnest(:{name}::{type}[]) AS listed(value)"}
_DAYS_BEFORE = re.compile(r"DAYS_BEFORE\((:\w+), (\w+)\)")
_SQLITE_DAYS_BEFORE = r"datetime(\1, -\2 || ' days')"
_POSTGRESQL_DAYS_BEFORE = r"(CAST(\1 AS timestamptz) - \2 * interval '1 day')"
_SPLIT = re.compile(r"FROM SPLIT\(([\w.:]+)\)")
_SQLITE_SPLIT = r"""FROM json_each('["' || replace(\1, ',', '","') || '"]')"""
_POSTGRESQL_SPLIT = r"FROM (SELECT unnest(string_to_array(\1, ',')) AS value) parts"
_RECORDS = re.compile(r"RECORDS\((:\w+), ([\w ,]+)\)")
# With the limit the planner expects ten rows and looks each up. It would otherwise expect 100, and scan small tables.
_POSTGRESQL_RECORDS = r"(SELECT * FROM json_to_recordset(\1::json) AS given(\2) LIMIT json_array_length(\1::json))"
_LOOK_UP = re.compile(r"LOOK_UP\((:\w+), ([\w.]+)\)")
_SQLITE_LOOK_UP = r"""json_extract(\1, '$."' || \2 || '"')"""
_POSTGRESQL_LOOK_UP = r"CAST(\1::jsonb ->> \2::text AS integer)"
_TYPES = {"INTEGERS": "bigint", "TEXTS": "text"}

Pair = tuple[int, int]
# A pair of ids travels to SQL as one number, so that a statement has one list. ONE and OTHER take its `value` apart.
_SHIFT = 2**32
ONE, OTHER = f"CAST(value / {_SHIFT} AS integer)", f"CAST(value % {_SHIFT} AS integer)"


def configure_connection(connection: BaseDatabaseWrapper, **_: Any) -> None:
    if connection.vendor == "postgresql":
        if not settings.TRANSACTION_POOLING:
            # Planning a prepared statement anew for each call takes longer than running it.
            connection.connection.execute("SET plan_cache_mode = force_generic_plan; SET jit = off")
        vars(connection)["statement_session"] = Session(connection.connection, is_pooled=settings.TRANSACTION_POOLING)


class Statement:
    """One prepared statement.

    Parameters are `:name`. Lists are written `IN INTEGERS(:name)` or `IN TEXTS(:name)`, so that the statement's text
    does not depend on their length; `FROM INTEGERS(:name)` is a table with the column `value`.
    `DAYS_BEFORE(:moment, column)` is a `timestamp` less a column's number of days.
    `FROM SPLIT(text)` is a table of the parts between commas. The text is not empty, and has no `"` or backslash.
    `RECORDS(:name, column type, ...)` is a table, from a list of dictionaries or structs.
    `LOOK_UP(:name, column)` is the integer that a dictionary has for a column's value, or NULL.
    `JSON_OBJECT(key, value, ...)` suits a JSON column.
    `:wall_clock` is the present moment, and needs no argument.
    Values arrive as the driver gives them, without the ORM's conversions.
    """

    def __init__(self, sql: str) -> None:
        def with_lists(forms: dict[str, str]) -> str:
            return _LIST.sub(lambda found: forms[found[1]].format(name=found[3], type=_TYPES[found[2]]), sql)

        self._reads_clock = "wall_clock" in _PARAMETER.findall(sql)
        self._lists = {name: kind for _, kind, name in _LIST.findall(sql)}
        self._documents = {name[1:] for form in (_RECORDS, _LOOK_UP) for name, _ in form.findall(sql)}
        sqlite = _DAYS_BEFORE.sub(_SQLITE_DAYS_BEFORE, _SPLIT.sub(_SQLITE_SPLIT, with_lists(_SQLITE_LISTS)))
        sqlite = _RECORDS.sub(_sqlite_records, _LOOK_UP.sub(_SQLITE_LOOK_UP, sqlite))
        self._sqlite = sqlite.replace(" FOR UPDATE SKIP LOCKED", "")
        postgresql = _DAYS_BEFORE.sub(_POSTGRESQL_DAYS_BEFORE, with_lists(_POSTGRESQL_LISTS))
        postgresql = _SPLIT.sub(_POSTGRESQL_SPLIT, postgresql)
        postgresql = _RECORDS.sub(_POSTGRESQL_RECORDS, _LOOK_UP.sub(_POSTGRESQL_LOOK_UP, postgresql))
        postgresql = postgresql.replace("JSON_OBJECT(", "jsonb_build_object(")
        self._names = list(dict.fromkeys(_PARAMETER.findall(postgresql)))
        self._postgresql = _PARAMETER.sub(lambda found: f"${self._names.index(found[1]) + 1}", postgresql).encode()

    def rows(self, **parameters: Any) -> list[tuple[Any, ...]]:
        return self._run(None, parameters).rows

    def rows_locking(self, lock: Lock | None, /, **parameters: Any) -> list[tuple[Any, ...]]:
        """The lock and then `rows` as one transaction, in one round trip instead of four."""
        return self._run(lock, parameters).rows

    def _run(self, lock: Lock | None, parameters: dict[str, Any]) -> Result:
        connection: Any = connections["default"]
        if connection.connection is None:
            connection.ensure_connection()
        with connection.wrap_database_errors:
            if connection.vendor != "postgresql":
                cursor = connection.connection.execute(self._sqlite, self._values(connection, parameters))
                return Result(cursor.fetchall(), cursor.rowcount)
            session: Session = connection.statement_session
            if lock is None:
                return session.run(self._call(connection, parameters))
            return session.run(lock._call(connection, parameters.copy()), self._call(connection, parameters))

    def _call(self, connection: Any, parameters: dict[str, Any]) -> Call:
        values = self._values(connection, parameters)
        return self._postgresql, [values[name] for name in self._names]

    def _values(self, connection: Any, parameters: dict[str, Any]) -> dict[str, Any]:
        if self._reads_clock:
            parameters["wall_clock"] = timestamp(datetime.now(UTC))
        for name, kind in self._lists.items():
            listed = msgspec.json.encode(parameters[name]).decode()
            if connection.vendor != "postgresql":
                parameters[name] = listed
            elif kind == "INTEGERS" or "\\" not in listed:  # An array's escapes are not JSON's.
                parameters[name] = f"{{{listed[1:-1]}}}"  # Far quicker than psycopg's own list adapter.
        for name in self._documents:
            parameters[name] = msgspec.json.encode(parameters[name]).decode()
        if connection.queries_logged:
            connection.queries_log.append({"sql": self._sqlite, "time": "0"})
        return parameters


def _sqlite_records(found: re.Match[str]) -> str:
    names = [column.split()[0] for column in found[2].split(",")]
    return f"(SELECT {', '.join(f"value ->> '{name}' AS {name}" for name in names)} FROM json_each({found[1]}))"


def ordered(one: int, other: int) -> Pair:
    return (one, other) if one < other else (other, one)


def packed(pairs: Iterable[Pair]) -> list[int]:
    return [one * _SHIFT + other for one, other in pairs]


class Lock(Statement):
    """Takes advisory locks until the transaction ends. SQLite needs none, since it has one writer."""

    def take(self, **parameters: Any) -> None:
        if connections["default"].vendor == "postgresql":
            self.rows(**parameters)


def pair_lock(one: str, other: str, source: str = "") -> Lock:
    """The lock on two ids, in either order. They are SQL expressions, over each row of a FROM clause if given."""
    return Lock(f"SELECT count(pg_advisory_xact_lock(LEAST({one}, {other}), GREATEST({one}, {other}))) {source}")


_lock_pair = pair_lock(":one::integer", ":other::integer")
_lock_pairs = pair_lock(ONE, OTHER, "FROM INTEGERS(:pairs)")


def lock_pair(one: int, other: int) -> None:
    """Make transactions on the same two ids take turns."""
    _lock_pair.take(one=one, other=other)


def lock_pairs(pairs: Iterable[Pair]) -> None:
    """`lock_pair` for many, in an order that keeps two callers from deadlocking."""
    if connections["default"].vendor == "postgresql":  # Spares SQLite the sorting.
        _lock_pairs.take(pairs=sorted(set(packed(ordered(*pair) for pair in pairs))))


def timestamp(moment: datetime) -> str:
    """A moment as SQLite's columns hold it. PostgreSQL reads the same text, since connections are in UTC."""
    return str(moment.astimezone(UTC).replace(tzinfo=None))


def insert_many(model: type[Model], columns: Sequence[str], rows: Iterable[Sequence[Any]], conflict: str = "") -> int:
    """Insert rows of plain values (dates as ISO text, moments from `timestamp`), and count those written.

    `conflict` is an ON CONFLICT clause. Call it inside a transaction: SQLite would otherwise commit each row.
    """
    connection = connections["default"]
    table, names = model._meta.db_table, ", ".join(f'"{column}"' for column in columns)
    if connection.vendor == "postgresql":
        records = msgspec.json.encode([dict(zip(columns, row, strict=True)) for row in rows]).decode()
        source = f"SELECT {names} FROM json_populate_recordset(NULL::{table}, :records)"
        return (
            _statement(f"INSERT INTO {table} ({names}) {source} {conflict}")._run(None, {"records": records}).row_count
        )
    with connection.cursor() as cursor:
        placeholders = ", ".join(["%s"] * len(columns))
        cursor.executemany(f"INSERT INTO {table} ({names}) VALUES ({placeholders}) {conflict}", list(rows))
        return int(cursor.rowcount)


_statement = cache(Statement)
