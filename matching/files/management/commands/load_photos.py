from pathlib import Path

from django.core.management.base import CommandParser

from cmb.batch.batch import Batch
from cmb.batch.loading import Options
from matching.files import photos
from matching.people.ids import PeopleLoadCommand


class Command(PeopleLoadCommand):
    help = "Add photos to profiles, from a list of picture files."
    columns = photos.COLUMNS

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--root", type=Path, help="the folder of pictures (default: the one that holds the list)")

    def validate(self, batch: Batch, options: Options) -> None:
        listing = Path(options["file"])
        root = options["root"] or (listing.parent if listing.is_file() or listing.is_dir() else Path())
        photos.validate(batch, root=Path(root), ids=options["ids"])

    def write(self, batch: Batch, options: Options) -> None:
        photos.write(batch)
