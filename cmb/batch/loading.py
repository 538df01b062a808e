"""The base of every `load_*` command."""

import argparse
import sys
import time
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, ClassVar

from django.core.management.base import CommandError, CommandParser
from django.db import connection
from django.db.models import Model

from cmb.batch.batch import Batch
from cmb.batch.columns import Column
from cmb.batch.command import FileCommand
from cmb.batch.history import note_outcome, record_load
from cmb.batch.models import Load
from cmb.batch.options import ReadOptions
from cmb.batch.problems import REJECTED_AT, BadFile, quoted
from cmb.batch.reader import read_batch

PROBLEMS_SHOWN = 20
LARGE_LOAD_ROWS = 1000

Options = dict[str, Any]


class LoadCommand(FileCommand):
    """Reads and checks the whole file, and only then writes. A subclass gives `columns`, `validate` and `write`."""

    columns: Sequence[Column]
    nested: ClassVar[str] = ""
    #: The tables that it fills, whose statistics PostgreSQL must renew after a large load.
    fills: Sequence[type[Model]] = ()
    #: What a file replaces whole, if its rows do not just add to those stored: "each person's list".
    replaces: ClassVar[str] = ""

    def validate(self, batch: Batch, options: Options) -> None:
        """Reject or skip rows, and write nothing. Raise BadFile to refuse the whole file."""

    def write(self, batch: Batch, options: Options) -> None:
        """Store the good rows in short transactions, in such a way that doing it twice changes nothing."""
        raise NotImplementedError

    def add_arguments(self, parser: CommandParser) -> None:
        required = ", ".join(column.name for column in self.columns if column.required)
        optional = ", ".join(column.name for column in self.columns if not column.required)
        parser.epilog = f"Columns: {required}." + (f" Optional: {optional}." if optional else "")
        add = parser.add_argument
        add(
            "file",
            help="CSV, TSV, JSON Lines, Parquet or .xlsx: a file, a folder of parts, s3://… or - for standard input",
        )
        add("--dry-run", action="store_true", help="check the file and load nothing")
        add("--skip-invalid", action="store_true", help="load the good rows, and write the others to a file")
        add("--rejects", type=Path, metavar="CSV", help="the file of rejected rows (default: NAME.rejected.csv, here)")
        add("--encoding", default="utf-8", help="of a text file (default: utf-8)")
        add("--date-order", choices=["dmy", "mdy"], help="how to read 01/02/1990")
        add("--decimal", choices=["point", "comma"], help="how to read 1,234 and 1.234")
        add("--timezone", help="of times that have no offset (default: UTC), and of dates stored as midnight")
        add("--header", type=lambda names: names.split(","), default=(), metavar="A,B", help="for a file with none")
        add("--rename", type=_pair, action="append", default=[], metavar="THEIRS=OURS", help="may be repeated")
        add("--dialect", choices=["csv", "postgres", "mysql", "spark"], help="how backslashes and quotes are written")
        add("--null", action="append", default=[], metavar="WORD", help="a word for no value, or '' if there is none")
        add("--ignore", action="append", default=[], metavar="COLUMN", help="a column not to read")
        add("--default", type=_default, action="append", default=[], metavar="COLUMN=VALUE", help="if empty or absent")
        add("--map", type=_mapping, action="append", default=[], metavar="COLUMN:THEIRS=OURS", help="translate a value")

    def handle(self, *args: Any, **options: Any) -> None:
        started = time.monotonic()
        source = str(options["file"])
        options["rename"] = dict(options["rename"])
        maps: dict[str, dict[str, str]] = {}
        for column, theirs, ours in options["map"]:
            maps.setdefault(column, {})[theirs] = ours
        options |= {"default": dict(options["default"]), "map": maps}
        how = ReadOptions(**{field.name: options[field.name] for field in fields(ReadOptions)})
        progress = sys.stderr if options["verbosity"] else None
        try:
            with (
                record_load(self.__module__.rpartition(".")[2], source) as load,
                read_batch(source, self.columns, how, nested=self.nested, progress=progress) as batch,
            ):
                if self.replaces and REJECTED_AT in batch.ignored:
                    raise BadFile(
                        f"These are only the rejected rows, and they would replace {self.replaces}. "
                        "Correct them in the whole file, and load that."
                    )
                self.validate(batch, options)
                note_outcome(load, batch)
                if load.rejected:
                    self._handle_problems(batch, load, options)
                if options["dry_run"]:
                    load.status = Load.Status.CHECKED
                    batch.count("good", len(batch))
                else:
                    self.write(batch, options)
                    if load.rows >= LARGE_LOAD_ROWS:
                        self._renew_statistics()
                load.counts = dict(batch.counts)
                if options["verbosity"]:
                    self._summarise(batch, load, time.monotonic() - started)
        except BadFile as error:
            raise CommandError(f"{source}: {error}") from error

    def _renew_statistics(self) -> None:
        if connection.vendor == "postgresql" and self.fills:
            with connection.cursor() as cursor:
                cursor.execute(f"ANALYZE (SKIP_LOCKED) {', '.join(model._meta.db_table for model in self.fills)}")

    def _handle_problems(self, batch: Batch, load: Load, options: Options) -> None:
        problems = batch.problems(PROBLEMS_SHOWN + 1)
        for problem in problems[:PROBLEMS_SHOWN]:
            self.stderr.write(str(problem))
        if len(problems) > PROBLEMS_SHOWN:
            self.stderr.write("… and more. In all:")
            for column, cause, rows in batch.causes(PROBLEMS_SHOWN):
                self.stderr.write(f"{rows:>11,}  {column or 'the row'} {cause}")
        path = options["rejects"]
        if path is None and options["skip_invalid"] and not options["dry_run"]:
            name = Path(load.source).name.partition(".")[0]
            path = Path(f"{'input' if name in ('', '-') else name}.rejected.csv")
            if path.resolve() == Path(load.source).resolve():
                path = path.with_suffix(".rejected.csv")
        if path is not None:
            if Path(path).resolve() == Path(load.source).resolve():
                raise BadFile("--rejects names the file that is being loaded.")
            batch.write_rejected(Path(path))
            self.stderr.write(f"The rejected rows are in {path}.")
        if load.rejected == load.rows:
            raise batch.refusal("No row is valid. Nothing was loaded.")
        if not options["skip_invalid"]:
            raise batch.refusal(
                f"{load.rejected:,} of {load.rows:,} rows cannot be loaded, so nothing was. "
                "Correct them, or pass --skip-invalid to load the rest."
            )

    def _summarise(self, batch: Batch, load: Load, seconds: float) -> None:
        verb = "Checked" if load.status == Load.Status.CHECKED else "Read"
        self.stdout.write(f"{verb} {load.rows:,} {'row' if load.rows == 1 else 'rows'} in {seconds:.1f} s.")
        batch.count("rejected", load.rejected)
        for outcome, rows in batch.counts.items():
            self.stdout.write(f"{rows:>11,}  {outcome}")
        for note in batch.notes:
            self.stdout.write(note)
        if batch.ignored:
            self.stdout.write(f"Columns not used: {', '.join(map(quoted, batch.ignored))}.")


def _default(text: str) -> tuple[str, str]:
    column, _, value = text.partition("=")
    if not column or not value.strip():
        raise argparse.ArgumentTypeError("write it as COLUMN=VALUE, such as seeks=everyone")
    return column, value.strip()


def _mapping(text: str) -> tuple[str, str, str]:
    column, _, words = text.partition(":")
    theirs, _, ours = words.rpartition("=")
    if not column or not theirs:
        raise argparse.ArgumentTypeError("write it as COLUMN:THEIRS=OURS, such as status:single=active")
    return column, theirs.strip(), ours.strip()


def _pair(text: str) -> tuple[str, str]:
    theirs, _, ours = text.rpartition("=")
    if not theirs or not ours:
        raise argparse.ArgumentTypeError("write it as THEIRS=OURS, such as user=profile_id")
    return theirs, ours
