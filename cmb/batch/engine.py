"""A private DuckDB database that works within a fixed amount of memory, and spills the rest to a scratch folder."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pyarrow as pa

from cmb.batch.problems import BadFile

THREADS = min(os.cpu_count() or 1, 4)
MEGABYTES = 80 * max(THREADS, 2)
ROW_GROUP_ROWS = 122_880
USUAL_ROW_BYTES = 128
UNSPILLED_BYTES_PER_ROW = 4
MOST_UNSPILLED_BYTES = 300e6
MACROS = Path(__file__).with_name("macros.sql")

Database = duckdb.DuckDBPyConnection


@contextmanager
def scratch_database() -> Iterator[tuple[Database, Path]]:
    with TemporaryDirectory(prefix="cmb-batch-") as name:
        folder = Path(name)
        config: dict[str, str | bool | int | float | list[str]] = {
            "threads": THREADS,
            "memory_limit": f"{MEGABYTES}MB",
            "temp_directory": str(folder / "spill"),
            "preserve_insertion_order": False,
            "autoinstall_known_extensions": False,
            "python_enable_replacements": False,
        }
        with duckdb.connect(config=config) as database:
            database.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false")
            database.execute(MACROS.read_text(encoding="utf-8"))
            try:
                yield database, folder
            except (duckdb.OutOfMemoryException, duckdb.IOException) as error:
                cause = str(error).splitlines()[0]
                raise BadFile(f"Ran out of room; set TMPDIR to a larger disk, or split the file. {cause}") from error


def allow_for_rows(database: Database, rows: int, size: int) -> None:
    """Raise the limit by what cannot spill: a table's bookkeeping, and the whole row groups that a sort holds."""
    extra = min(rows * UNSPILLED_BYTES_PER_ROW, MOST_UNSPILLED_BYTES)
    if size > rows * USUAL_ROW_BYTES > 0:
        extra += 2 * THREADS * ROW_GROUP_ROWS * size / rows
    database.execute(f"SET memory_limit = '{MEGABYTES + extra / 1e6:.0f}MB'")


def add_table(
    database: Database, name: str, types: Mapping[str, str], chunks: Iterable[Sequence[Sequence[object]]]
) -> None:
    columns = ", ".join(f"{identifier(column)} {kind}" for column, kind in types.items())
    database.execute(f"CREATE OR REPLACE TABLE {name} ({columns})")
    for chunk in chunks:
        if chunk:
            arrays = [pa.array(values) for values in zip(*chunk, strict=True)]
            database.register("block", pa.table(arrays, names=list(types)))
            database.execute(f"INSERT INTO {name} FROM block")


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
