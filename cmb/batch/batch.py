"""A file that has been read: its good rows, its problems, and the verbs with which a loader checks and writes it."""

import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, TypeVar

import pyarrow as pa
from django.utils.text import get_text_list

from cmb.batch.columns import Column, Vector
from cmb.batch.engine import Database, add_table, identifier, literal
from cmb.batch.problems import REJECTED_AT, Advice, BadFile, Problem, advice_in
from cmb.batch.progress import progress_bar
from cmb.batch.transactions import ShortTransactions
from cmb.batch.workers import database_takes_two_writers, map_in_threads

CHUNK_ROWS = 1000

Chunk = TypeVar("Chunk")


class Batch:
    """The DuckDB table `rows` holds the rows that are still good: the declared columns, typed, and `_line`.

    `_line` sorts in file order, and `place(_line)` words it. Conditions and queries are DuckDB SQL, written by the
    loader: a value from outside goes in `parameters`, as `$name`.
    """

    def __init__(
        self,
        database: Database,
        scratch: Path,
        columns: Sequence[Column],
        headers: Mapping[str, str],
        ignored: Sequence[str],
        progress: IO[str] | None,
    ) -> None:
        self.database = database
        #: A private folder that is removed with the batch.
        self.scratch = scratch
        self.columns = columns
        #: For each declared column that the file has, the name or alias that it goes by there.
        self.headers = headers
        #: The file's other columns.
        self.ignored = ignored
        #: What became of the rows, for the summary: {"created": 3, "skipped: member deleted": 1}.
        self.counts: Counter[str] = Counter()
        #: Sentences for the summary.
        self.notes: list[str] = []
        #: `with batch.transaction():` around the writing of each chunk.
        self.transaction = ShortTransactions()
        self.progress = progress
        self.total: int = self.scalar("SELECT count(*) FROM raw")

    def __len__(self) -> int:
        return int(self.scalar("SELECT count(*) FROM rows"))

    @property
    def rejected(self) -> int:
        return int(self.scalar("SELECT count(*) FROM raw WHERE _line IN (SELECT _line FROM problems)"))

    def execute(self, sql: str, **parameters: object) -> Database:
        return self.database.execute(sql, parameters or None)

    def scalar(self, sql: str, **parameters: object) -> Any:
        return self.execute(sql, **parameters).fetchall()[0][0]

    def add_table(self, name: str, types: Mapping[str, str], chunks: Iterable[Sequence[Sequence[object]]]) -> None:
        """Create a table to check the rows against, from column types and chunks of tuples."""
        add_table(self.database, name, types, chunks)

    def distinct(self, query: str, size: int = 10_000) -> Iterator[list[Any]]:
        """The distinct values of a one-column query, other than NULL, in lists: for looking them up elsewhere."""
        with self.database.cursor() as cursor:
            values = cursor.sql(f"SELECT DISTINCT value FROM ({query}) found(value) WHERE value IS NOT NULL")
            for chunk in values.to_arrow_reader(size):
                yield chunk.column(0).to_pylist()

    def replace_rows(self, query: str, **parameters: object) -> None:
        """Make `rows` the result of a query over it, which keeps `_line`."""
        self.execute(f"CREATE OR REPLACE TABLE rows AS {query}", **parameters)

    def reject(self, where: str, column: str | None, cause: str, **parameters: object) -> None:
        """Refuse the rows that meet a condition. `cause` follows the column's quoted value: "is in the future"."""
        value = f"CAST({identifier(column)} AS VARCHAR)" if column else "NULL"
        self.reject_found(f"SELECT _line, {value}, {literal(cause)} FROM rows WHERE {where}", column, **parameters)

    def reject_found(self, query: str, column: str | None, **parameters: object) -> None:
        """Refuse the rows that a query finds. It selects `_line`, the value to quote, and the cause."""
        field = literal(self.headers.get(column, column)) if column else "NULL"
        self.reject_cells(f"SELECT line, {field}, value, cause FROM ({query}) found(line, value, cause)", **parameters)

    def reject_cells(self, query: str, **parameters: object) -> None:
        """`reject_found` for several columns at once: the query selects the column's name after `_line`."""
        if self.scalar(f"INSERT INTO problems {query}", **parameters):
            self.execute("DELETE FROM rows WHERE _line IN (SELECT _line FROM problems)")

    def reject_rounded(self, column: str) -> None:
        """Refuse a long number, such as an id, that has become 1.23457E+11 or lost its last digits."""
        cell = identifier(column)
        rounded = rf"regexp_full_match({cell}, '\d[.,]\d+[Ee]\+\d+|\d[Ee]\+\d\d|\d{{16,}}\.0')"
        self.reject(rounded, column, "is a number that a spreadsheet has rounded: format the column as text")

    def repair_digits(self, column: str, *, unless: str = "false") -> None:
        """For an id taken for a number: pandas' 101.0 and SQL's 101.000 are 101, and a rounded one is refused."""
        self.reject_rounded(column)
        cell = identifier(column)
        self.execute(rf"""UPDATE rows SET {cell} = split_part({cell}, '.', 1)
            WHERE contains({cell}, '.0') AND regexp_full_match({cell}, '\d+\.0+') AND NOT ({unless})""")

    def excuse(self, where: str, *, needed: Sequence[str]) -> None:
        """Take back the rows of `unread` that meet a condition, if the `needed` columns could be read.

        That table is like `rows`, with NULL for each cell that could not. Call it before `replace_rows`.
        """
        self.execute(
            f"""CREATE OR REPLACE TABLE excused AS FROM unread WHERE ({where}) AND _line NOT IN (
                SELECT _line FROM problems WHERE field IS NULL OR list_contains($needed, field))""",
            needed=list(needed),
        )
        self.execute("INSERT INTO rows FROM excused; DELETE FROM problems WHERE _line IN (SELECT _line FROM excused)")

    def skip(self, where: str, reason: str, **parameters: object) -> None:
        """Leave out rows that are not at fault, and count them in the summary."""
        self.count(f"skipped: {reason}", self.scalar(f"DELETE FROM rows WHERE {where}", **parameters))

    def count(self, outcome: str, rows: int) -> None:
        if rows:
            self.counts[outcome] += rows

    def unique(self, *key: str, compare: Sequence[str] | None = None) -> None:
        """Of rows with one key, keep the first if they agree, and reject them all if they do not.

        They must agree in the columns `compare`; by default, in all.
        """
        keys = ", ".join(map(identifier, key))
        if not self.scalar(f"""CREATE OR REPLACE TABLE repeats AS SELECT hash({keys}) AS digest FROM rows
                GROUP BY ALL HAVING count(*) > 1"""):
            return
        if compare is None:
            compare = [column.name for column in self.columns]
        content = f"row({', '.join(map(identifier, [*key, *compare]))})"
        self.execute(f"""CREATE OR REPLACE TABLE repeats AS
            SELECT rowid AS id, _line, min(_line) OVER same_key AS first, max(_line) OVER same_key AS last,
                min({content}) OVER same_key IS DISTINCT FROM max({content}) OVER same_key AS differ,
                row_number() OVER (PARTITION BY {keys} ORDER BY _line) AS nth
            FROM rows WHERE hash({keys}) IN (SELECT digest FROM repeats) WINDOW same_key AS (PARTITION BY {keys})""")
        self.skip("rowid IN (SELECT id FROM repeats WHERE nth > 1 AND NOT differ)", "repeated in the file")
        names = get_text_list([self.headers.get(name, name) for name in (k.removesuffix("_pk") for k in key)], "and")
        self.reject_found(
            f"""SELECT _line, NULL, {literal(f"has the same {names} as ")}
                || place(CASE WHEN _line = first THEN last ELSE first END) || ', with different values'
            FROM repeats WHERE differ""",
            None,
        )

    def problems(self, limit: int) -> list[Problem]:
        """The first problems, in file order."""
        secret = [column.name for column in self.columns if column.secret]
        query = f"""SELECT place(_line), field, if(list_contains($secret::VARCHAR[], field), NULL, value), cause
            FROM (FROM problems ORDER BY ALL LIMIT {limit:d}) ORDER BY _line, field"""
        return [Problem(*row) for row in self.execute(query, secret=secret).fetchall()]

    def causes(self, limit: int) -> list[tuple[str | None, str, int]]:
        """The commonest kinds of problem: column, cause and number of rows."""
        query = rf"""SELECT field, regexp_replace(cause, ' as .*\d, ', ' as another row, '), count(*) FROM problems
            GROUP BY ALL ORDER BY 3 DESC, 1, 2 LIMIT {limit:d}"""
        return self.execute(query).fetchall()

    def refusal(self, message: str) -> BadFile:
        """An error for the whole file, which also names each option that its rows need."""
        first = "SELECT _line, field, cause FROM problems WHERE contains(cause, $advice) ORDER BY ALL LIMIT 1"
        needs = [
            f"\n  {Problem(place, column, None, cause)}"
            for advice in Advice
            if advice not in advice_in(message)
            for place, column, cause in self.execute(
                f"SELECT place(_line), field, cause FROM ({first})", advice=advice.value
            ).fetchall()
        ]
        return BadFile("".join([message, "\nTo be settled, each with its first row:" if needs else "", *needs]))

    def preview(self, limit: int) -> list[dict[str, Any]]:
        """The first good rows, as they would be loaded."""
        cells = ", ".join(column.cell for column in self.columns if column.name in self.headers)
        first = self.database.sql(f"SELECT {cells} FROM rows ORDER BY _line LIMIT {limit:d}")
        return list(first.to_arrow_table().to_pylist())

    def write_rejected(self, path: Path) -> None:
        """Write the rejected rows as CSV, each with its place and problems, to be corrected and loaded again.

        A malformed row is written whole in a column of its own, lest its shifted cells be loaded next time.
        """
        cells = []
        for column in self.columns:
            if column.name in self.headers:
                cell = column.cell
                if isinstance(column, Vector):
                    cell = f"coalesce({cell}, CAST({column.floats} AS VARCHAR))"
                guarded = f"if(TRY_CAST({cell} AS DOUBLE) IS NULL, escape_formula({cell}), {cell})"
                cells.append(f"CASE WHEN _fault IS NULL THEN {guarded} END AS {identifier(self.headers[column.name])}")
        draft = self.scratch / "rejected.csv"
        self.execute(f"""COPY (
            SELECT {", ".join(cells)}, escape_formula(place(_line)) AS {REJECTED_AT}, rejected_because,
                escape_formula(_text) AS rejected_text
            FROM raw JOIN (
                SELECT _line, string_agg(DISTINCT concat_ws(' ', field, cause), '; ') AS rejected_because
                FROM problems GROUP BY _line
            ) USING (_line) ORDER BY _line
        ) TO {literal(str(draft))} (FORMAT csv, HEADER, PRESERVE_ORDER true)""")
        try:
            if not path.exists():
                path.touch(mode=0o600)
            with draft.open("rb") as rows, path.open("wb") as file:
                shutil.copyfileobj(rows, file)
        except OSError as error:
            raise BadFile(f"Cannot write the rejected rows to {path}: {error.strerror}.") from error

    def arrow_chunks(
        self, query: str, size: int = CHUNK_ROWS, *, total: int | None = None, label: str = "Writing"
    ) -> Iterator[pa.RecordBatch]:
        """Stream a query's result under a progress bar, which expects `total` rows: by default, as many as are good."""
        total = len(self) if total is None else total
        with self.database.cursor() as cursor, progress_bar(label, total, " rows", self.progress) as bar:
            for chunk in cursor.sql(query).to_arrow_reader(size):
                yield chunk
                bar.update(len(chunk))

    def chunks(
        self, query: str, size: int = CHUNK_ROWS, *, total: int | None = None, label: str = "Writing"
    ) -> Iterator[list[tuple[Any, ...]]]:
        """`arrow_chunks` as lists of tuples. Write each in a `transaction` of its own."""
        for chunk in self.arrow_chunks(query, size, total=total, label=label):
            yield list(zip(*(column.to_pylist() for column in chunk.columns), strict=True))

    def write_each(self, write: Callable[[Chunk], Mapping[str, int]], chunks: Iterable[Chunk]) -> None:
        """Call `write` on each chunk in a transaction of its own, two at once on PostgreSQL; add up its counts."""

        def in_transaction(chunk: Chunk) -> Mapping[str, int]:
            with self.transaction():
                return write(chunk)

        for counts in (map_in_threads if database_takes_two_writers() else map)(in_transaction, chunks):
            for outcome, rows in counts.items():
                self.count(outcome, rows)
