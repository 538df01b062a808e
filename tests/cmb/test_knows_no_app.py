"""The import linter sees imports. This sees names in strings: modules, models, tables, commands and routes."""

import ast
import re
from pathlib import Path

import pytest
from django.apps import apps
from django.core.management import get_commands

import cmb
from cmb.routes import api_routes

PACKAGE = Path(cmb.__file__).parent
OURS = ("matching", "raffles", "crdt")


@pytest.fixture(scope="module")
def app_name():
    configs = [app for app in apps.get_app_configs() if app.name.startswith(OURS)]
    words = {"raffles", "crdt", *(name for name, app in get_commands().items() if app.startswith(OURS) and "_" in name)}
    words |= {model._meta.db_table for app in configs for model in app.get_models()}
    words |= {str(route.pattern).partition("<")[0] for routes in api_routes() for route in routes.url_patterns} - {
        "^",
        "",
    }
    labels = "|".join(["matching", *(app.label for app in configs)])
    return re.compile(rf"(?<![\w./-])(?:(?:{labels})[.:]\w|(?:{'|'.join(map(re.escape, words))})(?![a-z]))")


def texts(path):
    """A module's strings without its docstrings, or all of any other file."""
    if path.suffix != ".py":
        return [path.read_text()]
    nodes = list(ast.walk(ast.parse(path.read_text())))
    prose = {node.value for node in nodes if isinstance(node, ast.Expr)}
    return [str(node.value) for node in nodes if isinstance(node, ast.Constant) and node not in prose]


@pytest.mark.parametrize(
    "text", ["matching.feed", "people.Profile", "FROM people_profile", "GET feed/", "prepare_demo", "crdt.urls"]
)
def test_each_way_to_name_an_app_is_seen(app_name, text):
    assert app_name.search(text)


def test_only_the_settings_name_an_app(app_name):
    # Migrations convert what earlier versions stored, under the names that it had.
    files = [
        path
        for path in PACKAGE.rglob("*")
        if path.suffix in (".py", ".toml", ".html", ".lua", ".sql")
        and "migrations" not in path.parts
        and path != PACKAGE / "settings.py"
    ]
    assert len(files) > 50
    found = [(path.name, name) for path in files for text in texts(path) for name in app_name.findall(text)]
    assert found == []
