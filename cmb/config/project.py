"""Stops start-up with a message where Django would give a traceback: settings that are not ours, or an unknown app."""

from django.apps import AppConfig
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

SETTINGS_MISSING = """\
these settings lack cmb's defaults. End your settings file with

    from cmb.settings import *

    INSTALLED_APPS += ["your_app"]

and, in manage.py, replace `execute_from_command_line(sys.argv)` with

    from cmb.cli import main
    main()

Or start afresh with `cmb startproject NAME`."""


def require_defaults() -> None:
    if not hasattr(settings, "PAGE_MIDDLEWARE"):
        raise ImproperlyConfigured(SETTINGS_MISSING)


def require_extra_apps() -> None:
    for name in settings.EXTRA_APPS:
        try:
            if not all(part.isidentifier() for part in name.split(".")):
                raise ImportError("it is not a dotted Python name")
            AppConfig.create(name)
        except ImportError as error:
            raise ImproperlyConfigured(
                f"CMB_EXTRA_APPS names {name!r}, which cannot be imported: {str(error).rstrip('.')}. "
                "Correct the name, install its package, or put the folder that holds it in PYTHONPATH."
            ) from error
