"""The base of every `export_*` command."""

import gzip
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from django.core.management.base import CommandError, CommandParser

from cmb.batch import s3
from cmb.batch.command import FileCommand
from cmb.batch.engine import Database, identifier, scratch_database
from cmb.batch.problems import BadFile
from cmb.batch.progress import progress_bar

FORMATS = {"csv": "csv", "tsv": "tsv", "parquet": "parquet", "pq": "parquet"}
ROW_GROUP_ROWS = 100_000
GZIP_LEVEL = 3


class ExportCommand(FileCommand):
    """A subclass gives `fill`, which returns the query whose result is written."""

    def fill(self, database: Database, options: Mapping[str, Any], progress: IO[str] | None) -> str | Iterator[str]:
        """Copy what is to be exported into the scratch database, and return an ordered query over it.

        Or, to hold only a page at a time, yield a query for each. There must be one, even if it has no rows.
        """
        raise NotImplementedError

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", help="NAME.csv, NAME.csv.gz, NAME.parquet, s3://…, or - for standard output")
        parser.add_argument("--format", choices=["csv", "tsv", "parquet"], help="default: by the name, else csv")

    def handle(self, *args: Any, **options: Any) -> None:
        target = str(options["file"])
        progress = sys.stderr if options["verbosity"] else None
        try:
            kind = options["format"] or _format_by_name(target)
            with scratch_database() as (database, scratch), _destination(target, scratch) as file:
                query = self.fill(database, options, progress)
                rows = _write(database, [query] if isinstance(query, str) else query, file, kind, progress)
        except BadFile as error:
            raise CommandError(f"{target}: {error}") from error
        except BrokenPipeError:
            return  # The reader, such as `head`, has had enough.
        except OSError as error:
            raise CommandError(f"{target}: Cannot write the file: {error.strerror or error}.") from error
        if options["verbosity"]:
            report = self.stderr if target == "-" else self.stdout
            report.write(f"Wrote {rows:,} {'row' if rows == 1 else 'rows'}.", style_func=str)


def _format_by_name(target: str) -> str:
    suffix = Path(target.lower().removesuffix(".gz")).suffix.lstrip(".")
    if suffix and suffix not in FORMATS:
        raise BadFile("End the name with .csv, .tsv or .parquet, or pass --format.")
    return FORMATS.get(suffix, "csv")


@contextmanager
def _destination(target: str, scratch: Path) -> Iterator[IO[bytes] | gzip.GzipFile]:
    """Only its owner can read the file, and it takes the target's place only once it is complete."""
    path = Path(target)
    is_stream = target == "-" or (path.exists() and not path.is_file())
    is_local = not is_stream and not s3.is_address(target)
    if path.is_dir():
        raise BadFile("This is a folder. Name a file in it.")
    with NamedTemporaryFile(dir=path.resolve().parent if is_local else scratch, prefix=".cmb-", delete=False) as file:
        draft = Path(file.name)
        try:
            with ExitStack() as stack:
                zipped = target.lower().endswith(".gz")
                yield stack.enter_context(gzip.GzipFile("", "wb", GZIP_LEVEL, file)) if zipped else file
            file.flush()
            if is_local:
                draft.replace(path.resolve())
            elif is_stream:
                file.seek(0)
                with ExitStack() as stack:
                    stream = sys.stdout.buffer if target == "-" else stack.enter_context(path.open("wb"))
                    shutil.copyfileobj(file, stream)
            else:
                s3.upload(draft, target)
        finally:
            draft.unlink(missing_ok=True)


def _read(database: Database, query: str, kind: str) -> pa.RecordBatchReader:
    result = database.sql(query)
    if kind != "parquet":
        result = result.project(", ".join(map(_as_text, result.columns, map(str, result.types), strict=False)))
    return result.to_arrow_reader(ROW_GROUP_ROWS)


def _write(database: Database, queries: Iterable[str], file: Any, kind: str, progress: IO[str] | None) -> int:
    readers = (_read(database, query, kind) for query in queries)
    reader = next(readers)
    if kind == "parquet":
        writer = pq.ParquetWriter(file, reader.schema)
    else:
        separator = "\t" if kind == "tsv" else ","
        file.write((separator.join(reader.schema.names) + "\n").encode())
        how = pyarrow.csv.WriteOptions(include_header=False, delimiter=separator)
        writer = pyarrow.csv.CSVWriter(pa.PythonFile(file, mode="w"), reader.schema, write_options=how)
    rows = 0
    with writer, progress_bar("Writing", None, " rows", progress) as bar:
        for chunk in chain(reader, chain.from_iterable(readers)):
            writer.write(chunk)
            rows += len(chunk)
            bar.update(len(chunk))
    return rows


def _as_text(name: str, kind: str) -> str:
    cell = identifier(name)
    if kind == "VARCHAR":
        return f"escape_formula({cell}) AS {cell}"
    if kind == "TIMESTAMP WITH TIME ZONE":
        return f"strftime(make_timestamp(epoch_us({cell})), '%Y-%m-%dT%H:%M:%S.%fZ') AS {cell}"
    return cell
