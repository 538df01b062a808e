"""Getting millions of invented rows into PostgreSQL quickly."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
from django.db import connection
from django.db.models import Model
from pyarrow import csv

from benchmarks.feed.city import Columns, fixed_columns

ROWS_PER_WRITE = 50_000


def execute(sql: str, parameters: Sequence[Any] | None = None) -> None:
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)


def copy_into(table: str, columns: Mapping[str, Any]) -> None:
    statement = f"COPY {table} ({', '.join(columns)}) FROM STDIN (FORMAT csv)"
    with connection.cursor() as cursor, cursor.copy(statement) as copy:
        for rows in pa.table(dict(columns)).to_batches(ROWS_PER_WRITE):
            csv.write_csv(rows, text := pa.BufferOutputStream(), csv.WriteOptions(include_header=False))
            copy.write(text.getvalue().to_pybytes())


def copy_people(columns: Columns, kinds: Columns | None = None) -> None:
    """`kinds` has further columns of the profile, and an `id` from 0. People take its rows in turn, by their ids."""
    kinds = kinds or {"id": columns["id"][:1] * 0}
    for table, values in (("invented", columns), ("kind", kinds)):
        execute(f"CREATE TEMPORARY TABLE {table} AS SELECT {', '.join(values)} FROM people_profile LIMIT 0")
        copy_into(table, values)
    execute("ANALYZE invented, kind")
    shared = [name for name in kinds if name != "id"]
    fixed = fixed_columns([*columns, *shared])
    execute(
        f"""INSERT INTO people_profile ({", ".join([*columns, *shared, *fixed])})
        SELECT {", ".join(["invented.*", *shared, *["%s"] * len(fixed)])}
        FROM invented JOIN kind ON kind.id = invented.id %% {len(kinds["id"])}""",
        list(fixed.values()),
    )
    execute("DROP TABLE invented, kind")


@contextmanager
def indexes_dropped(model: type[Model]) -> Iterator[None]:
    """All but the primary key's. Building one afterwards is far quicker than keeping it up."""
    table = model._meta.db_table
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT indexrelid::regclass::text, pg_get_indexdef(indexrelid) FROM pg_index"
            " WHERE indrelid = %s::regclass AND NOT indisprimary",
            [table],
        )
        definitions = dict(cursor.fetchall())
    for name in definitions:
        execute(f"ALTER TABLE {table} DROP CONSTRAINT IF EXISTS {name}; DROP INDEX IF EXISTS {name}")
    yield
    for definition in definitions.values():
        execute(definition)
