from collections.abc import Sequence
from typing import Any

from django.core.management.base import CommandParser

from cmb.batch.batch import Batch
from cmb.batch.columns import Column
from cmb.batch.loading import LoadCommand, Options
from matching.files import attributes, profiles
from matching.people.attributes import definitions
from matching.people.models import Profile


class Command(LoadCommand):
    help = "Create profiles, and update those that only a file has changed. Each attribute is a further column."
    columns: Sequence[Column] = profiles.COLUMNS
    fills = [Profile]

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--trust-coordinates", action="store_true", help="accept places that look swapped")

    def handle(self, *args: Any, **options: Any) -> None:
        self.defined = definitions.current()
        self.columns = (*profiles.COLUMNS, *attributes.columns(self.defined))
        super().handle(*args, **options)

    def validate(self, batch: Batch, options: Options) -> None:
        profiles.validate(batch, self.defined, trust_coordinates=options["trust_coordinates"])

    def write(self, batch: Batch, options: Options) -> None:
        profiles.write(batch, self.defined)
