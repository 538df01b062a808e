from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from cmb.errors import DomainError
from matching.feed.models import Recommender
from matching.learning.everyone import rank_everyone
from matching.learning.models import TRAINED_MODEL, vector_model
from matching.learning.versions import roll_back


class Command(BaseCommand):
    help = "Go back to a model's previous vectors, and make everyone's list from them."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--model", help="as given to load_vectors (default: the trained model)")

    def handle(self, *args: Any, model: str | None, **options: Any) -> None:
        known = {one.name: one for one in Recommender.objects.exclude(versions=None)}
        found = known.get(TRAINED_MODEL) if model is None else known.get(vector_model(model), known.get(model))
        if found is None:
            raise CommandError(f"{model or TRAINED_MODEL} has no vectors. These do: {', '.join(known) or 'none'}.")
        try:
            version = roll_back(found)
        except DomainError as error:
            raise CommandError(error.message) from error
        self.stdout.write(f"{version} is live again. Lists stored: {rank_everyone(version):,}.")
