"""Finds the installed apps' routes. An app that was written for any Django site publishes none by accident."""

from pathlib import Path

from django.apps import AppConfig, apps
from django.urls import URLResolver, include, path

API_PREFIX = "/api/v1/"


def api_routes() -> list[URLResolver]:
    served = (app for app in apps.get_app_configs() if _has(app, "urls.py") and not is_held_back(app))
    return [path(API_PREFIX.lstrip("/"), include(f"{app.name}.api.urls")) for app in served]


def page_routes() -> list[URLResolver]:
    """What each AppConfig asks for with `cmb_urls = {prefix: module}`."""
    return [
        path(prefix, include(module))
        for app in apps.get_app_configs()
        for prefix, module in getattr(app, "cmb_urls", {}).items()
    ]


def is_held_back(app: AppConfig) -> bool:
    """A package's `api/urls.py` may be meant for another site. An `api/reference.toml` says that it is for this."""
    is_package = not {"site-packages", "dist-packages"}.isdisjoint(Path(app.path).parts)
    return is_package and _has(app, "urls.py") and not _has(app, "reference.toml")


def _has(app: AppConfig, name: str) -> bool:
    return Path(app.path, "api", name).is_file()
