from django.core.management.base import CommandParser

from cmb.batch.batch import Batch
from cmb.batch.loading import Options
from matching.files import recommendations
from matching.people.ids import PeopleLoadCommand


class Command(PeopleLoadCommand):
    help = "Replace people's recommendations, from scored rows or from Spark's recommendForAllUsers output."
    columns = recommendations.COLUMNS
    nested = "recommendations"
    replaces = "each person's list"

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--model", help="the model's name, for a file without that column")

    def validate(self, batch: Batch, options: Options) -> None:
        recommendations.validate(batch, model=options["model"], ids=options["ids"])

    def write(self, batch: Batch, options: Options) -> None:
        recommendations.write(batch)
