"""The one reader of batch files."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import IO
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cmb.batch.batch import Batch
from cmb.batch.columns import Column, Date, Number, Spelling
from cmb.batch.engine import Database, allow_for_rows, literal, scratch_database
from cmb.batch.headers import fold
from cmb.batch.options import ReadOptions
from cmb.batch.problems import Advice, BadFile, quoted
from cmb.batch.progress import progress_bar
from cmb.batch.sources import Source, find_parts
from cmb.batch.staging import LINE_BITS, Stager


@contextmanager
def read_batch(
    source: Source,
    columns: Sequence[Column],
    options: ReadOptions | None = None,
    *,
    nested: str = "",
    progress: IO[str] | None = None,
) -> Iterator[Batch]:
    """Read and check a whole file, folder, s3:// address, `-` or binary stream. Raises BadFile.

    If the file has a column named `nested` with lists of records, each record becomes a row.
    """
    options = options or ReadOptions()
    _check_options(options)
    with scratch_database() as (database, scratch):
        stager = Stager(database, columns, options, nested)
        try:
            parts = find_parts(source, scratch)
            with progress_bar("Reading", sum(part.path.stat().st_size for part in parts), "B", progress) as bar:
                for index, part in enumerate(parts):
                    stager.stage(index, part, bar.update)
                    if stager.refusals:
                        break
        except OSError as error:
            raise BadFile(f"Cannot read it: {error.strerror or error}.") from error
        if stager.is_empty:
            raise BadFile(" ".join(stager.refusals) or "The file is empty.")
        for name in options.ignore:
            if fold(name) not in map(fold, stager.names):
                stager.refusals.append(f"--ignore: the file has no column {quoted(name)}.")
        database.execute(f"""CREATE MACRO place(line) AS
            (SELECT prefix FROM parts WHERE part = line >> {LINE_BITS}) || (line & {(1 << LINE_BITS) - 1})""")
        (rows,) = database.execute("SELECT count(*) FROM raw").fetchall()[0]
        allow_for_rows(database, rows, stager.bytes)
        present = [column for column in columns if column.name in stager.headers]
        spelling = Spelling(
            decimal_mark=options.decimal or _decimal_mark(database, present, stager.has_delimited_text),
            date_order=options.date_order or _date_order(database, present),
            epoch_milliseconds=_epoch_milliseconds(database, present),
            zone=options.timezone or "",
            null_is_unclear=stager.null_is_unclear,
        )
        database.execute(f"SET TimeZone = {literal(options.timezone or 'UTC')}")
        _default_null_words(database, present, stager.matcher.defaults, spelling)
        _convert(database, columns, present, spelling)
        database.execute("SET TimeZone = 'UTC'")
        batch = Batch(database, scratch, columns, stager.headers, list(stager.ignored), progress)
        if stager.refusals:
            raise batch.refusal(" ".join(stager.refusals))
        yield batch


def _check_options(options: ReadOptions) -> None:
    try:
        "".encode(options.encoding)
    except LookupError:
        raise BadFile(f"{quoted(options.encoding)} is not the name of a text encoding.") from None
    zone = options.timezone or "UTC"
    try:
        ZoneInfo(zone)
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise BadFile(f"{quoted(zone)} is not a time zone such as Europe/Paris.") from None


def _any_row(database: Database, conditions: Sequence[str]) -> bool:
    query = f"SELECT 1 FROM raw WHERE _fault IS NULL AND ({' OR '.join(conditions)}) LIMIT 1"
    return bool(conditions) and database.execute(query).fetchone() is not None


def _decimal_mark(database: Database, columns: Sequence[Column], has_delimited_text: bool) -> str:
    if not has_delimited_text:
        return "typed"
    proofs = [f"proves_decimal_comma({column.cell})" for column in columns if isinstance(column, Number)]
    return "comma seen" if _any_row(database, proofs) else "unknown"


def _date_order(database: Database, columns: Sequence[Column]) -> str:
    """A file with 31/01 in it is day first, unless it has 01/31 too."""
    cells = [column.cell for column in columns if isinstance(column, Date)]
    if not _any_row(database, [f"has_year_last({cell})" for cell in cells]):
        return "unknown"
    day_first = _any_row(database, [f"date_field({cell}, 1) BETWEEN 13 AND 31" for cell in cells])
    month_first = _any_row(database, [f"date_field({cell}, 2) BETWEEN 13 AND 31" for cell in cells])
    return "unknown" if day_first == month_first else "dmy" if day_first else "mdy"


def _epoch_milliseconds(database: Database, columns: Sequence[Column]) -> int:
    """Days near 1970 have few digits in either unit, so the others decide."""
    numbers = [f"abs(epoch_number({column.cell}))" for column in columns if type(column) is Date]
    if not _any_row(database, [f"{number} >= 1e8" for number in numbers]):
        return 0
    if _any_row(database, [f"{number} >= 1e10" for number in numbers]):
        return 1
    return 1000 if _any_row(database, [f"{number} >= 1e8 AND {number} % 86400000 <> 0" for number in numbers]) else 0


def _default_null_words(
    database: Database, columns: Sequence[Column], defaults: Mapping[str, str], spelling: Spelling
) -> None:
    """Empty cells got their default when staged. Whether NULL or NA is no value takes the column's own reading."""
    for column in columns:
        if column.name in defaults and not column.required:
            database.execute(f"""UPDATE raw SET {column.cell} = {literal(defaults[column.name])}
                WHERE {column.is_empty()} AND ({column.value(spelling)}) IS NULL""")


def _convert(database: Database, columns: Sequence[Column], present: Sequence[Column], spelling: Spelling) -> None:
    """Fill `rows` with the typed values of good rows, `unread` with the others, and `problems` with their faults."""
    database.execute("CREATE TABLE problems (_line BIGINT, field VARCHAR, value VARCHAR, cause VARCHAR)")
    values = [f'{column.value(spelling)} AS "value {column.name}"' for column in columns]
    typed = f"(SELECT *, {', '.join(values)} FROM raw)"

    def is_bad(column: Column) -> str:
        missing = f'"value {column.name}" IS NULL'
        unreadable = missing if column.required else f"({missing} AND NOT {column.is_empty()})"
        return f"({unreadable} OR {column.is_unclear(spelling)})"

    any_bad = " OR ".join(["_fault IS NOT NULL", *map(is_bad, present)])
    named = ", ".join(f'"value {column.name}" AS {column.cell}' for column in columns)
    database.execute(f"CREATE TABLE rows AS SELECT _line, {named}, {any_bad} AS _bad FROM {typed}")
    database.execute("CREATE TABLE unread AS SELECT * EXCLUDE (_bad) FROM rows WHERE _bad")
    if database.execute("SELECT 1 FROM rows WHERE _bad LIMIT 1").fetchone():
        suspects = "(FROM raw WHERE _line IN (SELECT _line FROM rows WHERE _bad))"
        database.execute(f"CREATE TABLE suspects AS SELECT *, {', '.join(values)} FROM {suspects}")
        database.execute("INSERT INTO problems SELECT _line, NULL, NULL, _fault FROM suspects WHERE _fault IS NOT NULL")
        for column in present:
            database.execute(f"""INSERT INTO problems
                SELECT _line, {literal(column.name)}, {column.cell},
                    CASE WHEN {column.is_unclear(spelling)} THEN {literal(f"could be text or no value: {Advice.NULL}")}
                        WHEN {column.is_empty()} THEN 'is empty' ELSE {column.complaint(spelling)} END
                FROM suspects WHERE _fault IS NULL AND {is_bad(column)}""")
        database.execute("DROP TABLE suspects; DELETE FROM rows WHERE _line IN (SELECT _line FROM problems)")
    database.execute("ALTER TABLE rows DROP COLUMN _bad")
