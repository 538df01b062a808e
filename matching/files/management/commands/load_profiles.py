from django.core.management.base import CommandParser

from cmb.batch.batch import Batch
from cmb.batch.loading import LoadCommand, Options
from matching.files import profiles
from matching.people.models import Profile


class Command(LoadCommand):
    help = "Create profiles, and update those that only a file has changed."
    columns = profiles.COLUMNS
    fills = [Profile]

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--trust-coordinates", action="store_true", help="accept places that look swapped")

    def validate(self, batch: Batch, options: Options) -> None:
        profiles.validate(batch, trust_coordinates=options["trust_coordinates"])

    def write(self, batch: Batch, options: Options) -> None:
        profiles.write(batch)
