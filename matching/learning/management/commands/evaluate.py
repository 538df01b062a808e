import json
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from cmb.batch.problems import BadFile
from matching.learning.decision_files import read_choices
from matching.learning.market import read_decisions
from matching.learning.numeric.evaluation import FOLDS, SEEDS, cross_validate


class Command(BaseCommand):
    help = f"Cross-validate the trained model: {FOLDS} folds, the mean of {SEEDS} seeds. It changes nothing."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", nargs="?", help="profile_id, candidate_id, decision (default: those stored)")
        parser.add_argument("--json", action="store_true", help="print one JSON object")
        parser.add_argument("--encoding", default="utf-8", help="of a text file (default: utf-8)")

    def handle(self, *args: Any, file: str | None, encoding: str, **options: Any) -> None:
        try:
            choices = read_decisions()[0] if file is None else read_choices(file, encoding)
        except BadFile as error:
            raise CommandError(f"{file}: {error}") from error
        if len(choices) < FOLDS or choices.liked.all() or not choices.liked.any():
            raise CommandError(
                f"Evaluation needs {FOLDS} decisions, with both likes and passes. "
                f"Likes: {choices.liked.sum():,}; passes: {(~choices.liked).sum():,}."
            )
        figures = {name: area and round(area, 4) for name, area in cross_validate(choices).items()}
        if options["json"]:
            self.stdout.write(json.dumps(figures))
            return
        for name, area in figures.items():
            unknown = "unknown: it needs pairs who both decided, some matched and some not"
            self.stdout.write(f"{name:<20} {unknown if area is None else format(area, '.4f')}")
