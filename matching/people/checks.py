from typing import Any

from django.apps import apps
from django.core.checks import CheckMessage, Error, register

from cmb import personal_data
from matching.people.models import Profile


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


def _is_profile(related: object) -> bool:
    return isinstance(related, type) and issubclass(related, Profile)
