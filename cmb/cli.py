"""The `cmb` command: Django's own, after making ready the servers that the subcommand needs."""

import os
import sys
from argparse import ArgumentParser
from importlib import import_module

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, execute_from_command_line, get_commands, handle_default_options
from django.db import OperationalError
from redis import RedisError

from cmb.runtime.programs import ProgramMissingError


def main() -> None:
    try:
        _choose_settings(sys.argv[1:])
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


def _choose_settings(arguments: list[str]) -> None:
    """Django would read `--settings` and `--pythonpath` only after the set-up that `_prepare` needs."""
    parser = ArgumentParser("cmb", add_help=False, allow_abbrev=False)
    parser.add_argument("--settings")
    parser.add_argument("--pythonpath")
    handle_default_options(parser.parse_known_args(arguments)[0])
    name = os.environ.setdefault("DJANGO_SETTINGS_MODULE", "cmb.settings")
    try:
        import_module(name)
    except ModuleNotFoundError as error:
        raise ImproperlyConfigured(
            f"the settings {name!r} cannot be imported: {error}. Use the project's manage.py, or set PYTHONPATH."
        ) from error


def _prepare(arguments: list[str]) -> None:
    from cmb.runtime import startup  # It uses models, which exist only after set-up.

    if not arguments or arguments[0] not in get_commands() or {"-h", "--help"} & set(arguments):
        return
    if arguments[0] not in settings.COMMANDS_WITHOUT_REDIS:
        startup.attach_redis()
    if arguments[0] not in settings.COMMANDS_WITHOUT_SCHEMA:
        startup.ensure_schema()
    elif arguments[0] == "migrate":
        startup.check_database()
