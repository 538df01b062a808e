from datetime import timedelta
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management.base import CommandError, CommandParser
from django.utils import timezone
from django.utils.text import slugify

from cmb.batch.batch import Batch
from cmb.batch.engine import scratch_database
from cmb.batch.loading import LoadCommand, Options
from cmb.batch.problems import BadFile
from raffles import loading
from raffles.lifecycle import audit
from raffles.loading import roshi
from raffles.management.finding import raffle_named
from raffles.models import Entrant, Entry, Raffle


class Command(LoadCommand):
    help = "Add entries to a raffle that has not closed, from a file or from a Roshi farm."
    columns = loading.COLUMNS
    fills = [Entrant, Entry]

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        add = parser.add_argument
        add("--raffle", required=True, metavar="SLUG")
        add("--create", action="store_true", help="make a draft with that slug, if there is no such raffle")
        add("--guests", action="store_true", help="bundles are not members' ids, even where they look the same")
        add("--add-triggers", action="store_true", help="add the triggers that the raffle lacks; they are public")
        add("--roshi-key", metavar="KEY", help="read this key of a Roshi farm; FILE is then the farm string")
        add("--layout", type=str.upper, choices=["A", "B"], help="of the key: A has a member a ticket, B one an entry")

    def handle(self, *args: Any, **options: Any) -> None:
        if bool(options["roshi_key"]) != bool(options["layout"]):
            raise CommandError("--roshi-key and --layout go together.")
        self.raffle = self._raffle(options["raffle"], options["create"])
        if not options["roshi_key"]:
            return super().handle(*args, **options)
        with scratch_database() as (database, folder):
            copy = folder / f"roshi-{slugify(options['roshi_key'])[:60]}.parquet"
            try:
                roshi.copy_raffle(options["file"], options["roshi_key"], options["layout"], database, copy)
            except BadFile as error:
                raise CommandError(str(error)) from None
            return super().handle(*args, **options | {"file": copy, "timezone": "UTC"})

    def _raffle(self, slug: str, create: bool) -> Raffle:
        if not create or Raffle.objects.filter(slug=slug).exists():
            return raffle_named(slug, "Add it in the admin, or pass --create.")
        now = timezone.now()
        # Until it is saved, its id is one that no row has.
        draft = Raffle(pk=0, slug=slug, title=slug, opens_at=now, closes_at=now + timedelta(days=30))
        try:
            draft.clean_fields(exclude=["rules"])
        except ValidationError:
            raise CommandError("A slug has up to 64 letters, digits, hyphens and underscores.") from None
        return draft

    def validate(self, batch: Batch, options: Options) -> None:
        loading.validate(batch, self.raffle, guests=options["guests"], add_triggers=options["add_triggers"])
        if options["dry_run"]:
            loading.write(batch, self.raffle, audit.COMMAND, "", rehearse=True)

    def write(self, batch: Batch, options: Options) -> None:
        loading.write(batch, self.raffle, audit.COMMAND, Path(options["file"]).name)
