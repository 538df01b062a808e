from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from raffles.draw import verifier


class Command(BaseCommand):
    help = verifier.DESCRIPTION
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        verifier.add_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            for line in verifier.report(options["file"], options["sha256"], options["earlier"], options["line"]):
                self.stdout.write(line)
        except verifier.CheckFailed as error:
            raise CommandError(str(error)) from None
