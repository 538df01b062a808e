from types import ModuleType
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from crdt.errors import CrdtError
from crdt.settings import get_config


class ProgramCommand(BaseCommand):
    """Runs a module of `crdt.commands`, on the CRDT setting unless it is given a farm."""

    program: ModuleType
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.description = self.program.__doc__
        self.program.add_arguments(parser)

    def handle(self, **options: Any) -> None:
        try:
            self.program.run(options, get_config)
        except CrdtError as error:
            raise CommandError(error) from error
