import sys
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from cmb.batch.problems import BadFile
from matching.files.profiles import RESERVED_NAMES
from matching.people.attributes import declarations, loading


class Command(BaseCommand):
    help = "Define the app's own profile fields and prompts, from a TOML file."
    requires_system_checks = ["cmb"]

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", nargs="?", help="a TOML file, or - for standard input")
        parser.add_argument("--dry-run", action="store_true", help="say what would change, and change nothing")
        parser.add_argument("--print-starter", action="store_true", help="print a file to start from, and load nothing")

    def handle(self, *, file: str | None, dry_run: bool, print_starter: bool, **options: Any) -> None:
        if print_starter == (file is not None):
            raise CommandError("Name a file, or else pass --print-starter.")
        if file is None:
            self.stdout.write(declarations.STARTER.read_text(encoding="utf-8"))
            return
        try:
            changes = loading.load(declarations.read(_content(file), RESERVED_NAMES), dry_run=dry_run)
        except BadFile as error:
            raise CommandError(f"{file}: {error}") from error
        if options["verbosity"]:
            self.stdout.write("\n".join(changes) or "The definitions are already those of the file.")
            if dry_run:
                self.stdout.write("This was a dry run: nothing was changed.")


def _content(file: str) -> bytes:
    try:
        with sys.stdin.buffer if file == "-" else Path(file).open("rb") as stream:
            return stream.read(declarations.LARGEST_FILE + 1)
    except OSError as error:
        raise BadFile(f"Cannot read it: {error.strerror or error}.") from error
