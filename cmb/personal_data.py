"""Each app registers, in its `hooks.py`, how to export and erase what it holds about one member.

A step names the models that it answers for. A system check fails for a model with a key to a profile that none names.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from django.db.models import Model

from cmb.hooks import Registry

# Each takes a profile's id.
Exporter = Callable[[int], Any]
Eraser = Callable[[int], None]
F = TypeVar("F")


class Step[F](NamedTuple):
    run: F
    models: Sequence[type[Model]]
    shape: Any = None


EXPORTERS: Registry[Step[Exporter]] = Registry("sections of the export")
ERASERS: Registry[Step[Eraser]] = Registry("steps of erasure")
# The reason for each, by the model's label.
NOT_EXPORTED: Registry[str] = Registry("models that are not exported")
NOT_ERASED: Registry[str] = Registry("models that are not erased")


def exporter(section: str, *models: type[Model], shape: object = None) -> Callable[[Exporter], Exporter]:
    """Register a function that returns one section of a member's export, as plain values.

    `shape` describes it in the OpenAPI schema: a serializer, or a type such as a list of a `TypedDict`.
    """
    return lambda function: EXPORTERS.add(section, Step(function, models, shape)).run


def eraser(name: str, *models: type[Model]) -> Callable[[Eraser], Eraser]:
    """Register a step of erasure. Steps run outside a transaction, and all again until none fails."""
    return lambda function: ERASERS.add(name, Step(function, models)).run


def not_exported(*models: type[Model], because: str) -> None:
    for model in models:
        NOT_EXPORTED.add(model._meta.label, because)


def not_erased(*models: type[Model], because: str) -> None:
    for model in models:
        NOT_ERASED.add(model._meta.label, because)


def missing_steps(model: type[Model]) -> list[str]:
    """Which of `exporter` and `eraser` nobody has registered for the model, or excused it from."""
    kinds: dict[str, tuple[Registry[Step[Any]], Registry[str]]] = {
        "exporter": (EXPORTERS, NOT_EXPORTED),
        "eraser": (ERASERS, NOT_ERASED),
    }
    return [
        kind
        for kind, (steps, excused) in kinds.items()
        if model._meta.label not in excused and not any(model in step.models for step in steps.values())
    ]
