from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from cmb.errors import DomainError
from matching.feed.blend import open_model
from matching.feed.models import Recommender
from matching.learning.models import TRAINED_MODEL
from matching.learning.training import train


class Command(BaseCommand):
    help = "Learn from likes and passes, and make everyone's list. The worker does this every night."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--force", action="store_true", help="go live whatever the held-out decisions say")
        parser.add_argument("--revive", action="store_true", help="bring the model back if staff have retired it")

    def handle(self, *args: Any, force: bool, revive: bool, **options: Any) -> None:
        if revive and Recommender.objects.filter(name=TRAINED_MODEL).exists():
            open_model(TRAINED_MODEL)
        try:
            run = train(force=force)
        except DomainError as error:
            raise CommandError(error.message) from error
        if run.auc is not None:
            live = "" if run.live_auc is None else f" (the version that was live: {run.live_auc:.3f})"
            self.stdout.write(f"Learned from {run.decisions:,} decisions. Held-out AUC: {run.auc:.3f}{live}.")
        self.stdout.write(f"{run.version} is live." if run.version else f"No new version. {run.reason}")
        if run.lists:
            self.stdout.write(f"Lists stored: {run.lists:,}.")
