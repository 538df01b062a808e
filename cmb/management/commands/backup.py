from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from cmb.durability import backups


class Command(BaseCommand):
    help = "Write SQL, photos, loaded recommendations and a generated key to one file. It is safe beside live traffic."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, help="the zip file to write")

    def handle(self, *, file: Path, **options: Any) -> None:
        try:
            self.stdout.write(f"Rows backed up to {file}: {backups.back_up(file):,}.")
        except OSError as error:
            raise CommandError(f"Cannot write {file}: {error.strerror}.") from error
