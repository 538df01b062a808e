from collections.abc import Iterator, Mapping
from typing import IO, Any

from cmb.batch.engine import Database
from cmb.batch.exporting import ExportCommand
from matching.files import exports


class Command(ExportCommand):
    help = "Write the messages of live matches, as load_messages reads them."

    def fill(self, database: Database, options: Mapping[str, Any], progress: IO[str] | None) -> Iterator[str]:
        return exports.messages(database, progress)
