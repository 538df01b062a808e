"""The `cmb` command: Django's own, after making ready the servers that the subcommand needs."""

import os
import sys

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, execute_from_command_line, get_commands
from django.db import OperationalError
from redis import RedisError

from cmb.runtime.programs import ProgramMissingError


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "cmb.settings")
    try:
        django.setup()
        _prepare(sys.argv[1:])
        execute_from_command_line(["cmb", *sys.argv[1:]])
    except (CommandError, ImproperlyConfigured, ProgramMissingError) as error:
        sys.exit(f"cmb: {error}")
    except RedisError as error:
        sys.exit(f"cmb: Redis failed: {error}")
    except OperationalError as error:
        sys.exit(f"cmb: the database failed: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def _prepare(arguments: list[str]) -> None:
    from cmb.runtime import startup  # It uses models, which exist only after set-up.

    if not arguments or arguments[0] not in get_commands() or {"-h", "--help"} & set(arguments):
        return
    if arguments[0] not in settings.COMMANDS_WITHOUT_REDIS:
        startup.attach_redis()
    if arguments[0] not in settings.COMMANDS_WITHOUT_SCHEMA:
        startup.ensure_schema()
