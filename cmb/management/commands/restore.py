import zlib
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import msgspec
from django.core.management import BaseCommand, CommandError, CommandParser

from cmb.durability import backups
from cmb.errors import ConflictError


class Command(BaseCommand):
    help = "Restore a backup into the servers that the environment names. Stop web servers and workers first."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, help="what `cmb backup` wrote")
        parser.add_argument("--replace", action="store_true", help="erase what the database holds")

    def handle(self, *, file: Path, replace: bool, **options: Any) -> None:
        try:
            rows = backups.restore(file, replace=replace)
        except (BadZipFile, zlib.error, msgspec.DecodeError) as error:
            raise CommandError(f"Cannot restore {file}: it is damaged, or is no backup ({error}).") from error
        except (ConflictError, OSError) as error:
            raise CommandError(f"Cannot restore {file}: {error}.") from error
        self.stdout.write(f"Rows restored: {rows:,}. Redis's indexes are rebuilt when the service starts.")
