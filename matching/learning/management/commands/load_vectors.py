from django.core.management.base import CommandError, CommandParser

from cmb.batch.batch import Batch
from cmb.batch.loading import Options
from cmb.errors import DomainError
from matching.feed.blend import open_model
from matching.learning import loading
from matching.learning.everyone import rank_everyone
from matching.learning.models import Version
from matching.people.ids import PeopleLoadCommand


class Command(PeopleLoadCommand):
    help = "Load a new version of an outside model's vectors, and make everyone's list from it."
    columns = loading.COLUMNS

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        add = parser.add_argument
        add("--model", required=True, help="the model's name")
        add("--side", choices=["user", "item"], help="of factors ranked by dot product; omit it for a single table")
        add("--alone", action="store_true", help="pair this side with the live other side, instead of a new one")
        add("--revive", action="store_true", help="bring the model back if staff have retired it")

    def validate(self, batch: Batch, options: Options) -> None:
        self.destination = loading.Destination(options["model"], options["side"], options["alone"])
        loading.check(self.destination)
        loading.validate(batch, self.destination, ids=options["ids"])

    def write(self, batch: Batch, options: Options) -> None:
        try:
            version = loading.write(batch, self.destination)
        except DomainError as error:
            raise CommandError(error.message) from error
        model = open_model(version.model.name) if options["revive"] else version.model
        if version.state == Version.State.WAITING:
            other = "item" if options["side"] == "user" else "user"
            batch.notes.append(f"{version} goes live when its --side {other} is loaded. The feed is unchanged.")
        elif model.retired:
            batch.notes.append(f"{version} is stored, but staff have retired the model. --revive brings it back.")
        else:
            batch.notes.append(f"{version} is live. Lists stored: {rank_everyone(version):,}.")
