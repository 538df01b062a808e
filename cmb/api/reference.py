"""Joins the apps' `api/reference.toml`: what the OpenAPI schema says beyond each view's own description."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from django.apps import apps
from django.core.exceptions import ImproperlyConfigured
from msgspec import Struct, field


class Section(Struct, forbid_unknown_fields=True):
    routes: list[str] = field(name="paths", default_factory=list)
    description: str = field(name="about", default="")
    order: int = 100


class ErrorCode(Struct, forbid_unknown_fields=True):
    status: int = 0
    description: str = field(name="meaning", default="")
    routes: list[str] = field(name="from", default_factory=list)

    def __post_init__(self) -> None:
        if (self.status or self.description) and not (self.description and self.status in (*range(400, 500), 500, 503)):
            raise ValueError("An error needs a `meaning`, and a `status` of 4xx, 500 or 503")


class _File(Struct, forbid_unknown_fields=True):
    introduction: str = ""
    sections: dict[str, Section] = {}
    errors: dict[str, ErrorCode] = {}
    enums: dict[str, str] = {}
    examples: dict[str, Any] = {}


@dataclass
class Reference:
    introduction: str
    sections: dict[str, Section]
    errors: dict[str, ErrorCode]
    enum_names: dict[str, str]  # By `Component.field`.
    examples_by_app: dict[str, dict[str, Any]]

    def example(self, module: str, component: str, name: str) -> Any:
        """For a field of a serializer in that module: from its own app, or else from the first that has one."""
        app = apps.get_containing_app_config(module)
        sources = [self.examples_by_app.get(app.name if app else "", {}), *self.examples_by_app.values()]
        return next((one[key] for key in (f"{component}.{name}", name) for one in sources if key in one), None)


@cache
def reference() -> Reference:
    paths = {app.name: Path(app.path, "api", "reference.toml") for app in apps.get_app_configs()}
    files = {path: _read(path) for path in paths.values() if path.is_file()}
    sections = _join({path: file.sections for path, file in files.items()})
    errors = _join({path: file.errors for path, file in files.items()})
    return Reference(
        introduction="\n\n".join(file.introduction.strip() for file in files.values() if file.introduction),
        sections=dict(sorted(sections.items(), key=lambda pair: pair[1].order)),
        errors=dict(sorted(errors.items(), key=lambda pair: pair[1].status)),
        enum_names={place: name for file in files.values() for name, place in file.enums.items()},
        examples_by_app={app: files[path].examples for app, path in paths.items() if path in files},
    )


def _read(path: Path) -> _File:
    try:
        return msgspec.toml.decode(path.read_text("utf-8-sig"), type=_File)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise ImproperlyConfigured(f"{path}: {error}") from error


T = TypeVar("T", Section, ErrorCode)


def _join[T: (Section, ErrorCode)](tables: dict[Path, dict[str, T]]) -> dict[str, T]:
    """One app describes an entry, and any other may add its routes to it."""
    joined: dict[str, T] = {}
    entries = [(path, name, entry) for path, table in tables.items() for name, entry in table.items()]
    for path, name, entry in sorted(entries, key=lambda one: not one[2].description):
        if entry.description:
            if name in joined:
                raise ImproperlyConfigured(f"{path}: another app describes {name!r}. Rename it, or only list routes.")
            joined[name] = entry
        elif name in joined:
            joined[name].routes += entry.routes
        else:
            raise ImproperlyConfigured(f"{path}: no app describes {name!r}. Give it an `about` or a `meaning`.")
    return joined
