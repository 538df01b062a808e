from pathlib import Path
from typing import Any

from django.apps import apps
from django.core.management import CommandError
from django.core.management.commands import startproject

TEMPLATE = Path(__file__).parents[2] / "project_template"


class Command(startproject.Command):
    help = "Make a Django project on top of cmb, with its own settings, templates and app."

    def handle(self, **options: Any) -> None:  # type: ignore[override]
        name = options["name"]
        if name in {app.label for app in apps.get_app_configs()}:
            raise CommandError(f"An installed app is already called {name!r}. Choose another name.")
        super().handle(**{**options, "template": options["template"] or str(TEMPLATE)})
        self.stdout.write(f"Next: cd {options['directory'] or name} && python manage.py serve --demo")
