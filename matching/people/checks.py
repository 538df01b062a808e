from typing import Any

from django.apps import apps
from django.conf import settings
from django.core.checks import CheckMessage, Error, register

from cmb import personal_data
from matching.people.models import Profile

SHORTEST_SERVER_TOKEN = 32


@register("cmb")
def check_personal_data(**_: Any) -> list[CheckMessage]:
    """A profile's row is blanked and never deleted, so no cascade would erase these."""
    keyed = [
        model
        for model in apps.get_models(include_auto_created=True)
        if not model._meta.proxy and any(_is_profile(field.related_model) for field in model._meta.local_fields)
    ]
    excuses = {"exporter": "not_exported", "eraser": "not_erased"}
    return [
        Error(
            f"{model._meta.label} has a key to a profile, but no {step} names it.",
            hint=f"In the app's hooks.py, name it in a `@personal_data.{step}(name, model)`,"
            f" or give the reason with `personal_data.{excuses[step]}(model, because=…)`.",
            obj=model,
            id="people.E001",
        )
        for model in keyed
        for step in personal_data.missing_steps(model)
    ]


@register("cmb")
def check_server_token(**_: Any) -> list[CheckMessage]:
    if not 0 < len(settings.SERVER_TOKEN) < SHORTEST_SERVER_TOKEN:
        return []
    message = f"CMB_SERVER_TOKEN needs {SHORTEST_SERVER_TOKEN} characters or more."
    return [Error(message, hint="Make one with `openssl rand -base64 32`.", id="people.E010")]


def _is_profile(related: object) -> bool:
    return isinstance(related, type) and issubclass(related, Profile)
