from collections.abc import Mapping
from typing import IO, Any

from django.core.management.base import CommandParser

from cmb.batch.engine import Database
from cmb.batch.exporting import ExportCommand
from matching.files import exports


class Command(ExportCommand):
    help = "Write every profile, as load_profiles reads them."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--password-hashes", action="store_true", help="include them, to move to another service")

    def fill(self, database: Database, options: Mapping[str, Any], progress: IO[str] | None) -> str:
        return exports.profiles(database, progress, password_hashes=options["password_hashes"])
