from argparse import ArgumentTypeError
from contextlib import suppress
from datetime import datetime

from django.core.management.base import CommandParser
from django.utils import timezone

from cmb.batch.batch import Batch
from cmb.batch.loading import Options
from matching.files import plans
from matching.people.ids import PeopleLoadCommand
from matching.people.models import Membership


def moment(text: str) -> datetime:
    with suppress(ValueError):
        if (given := timezone.now() if text == "now" else datetime.fromisoformat(text)).tzinfo:
            return given
    raise ArgumentTypeError("give `now`, or a time with its offset, such as 2026-01-31T12:00:00Z")


class Command(PeopleLoadCommand):
    help = "Load which plan each member has, and until when."
    columns = plans.COLUMNS
    fills = [Membership]

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--as-of", type=moment, metavar="TIME", help="when rows with no as_of were true, or `now`")

    def validate(self, batch: Batch, options: Options) -> None:
        plans.validate(batch, ids=options["ids"], as_of=options["as_of"])

    def write(self, batch: Batch, options: Options) -> None:
        plans.write(batch)
