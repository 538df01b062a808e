"""The sidebar lists what the user may open. An app adds its entries in its `hooks.py`.

A model that has no entry goes under its app's name.
"""

from typing import Any, NamedTuple

from django.apps import apps
from django.core.checks import CheckMessage, Error, register
from django.http import HttpRequest
from django.urls import get_script_prefix, resolve, reverse

from cmb.dashboard.pages import PAGES
from cmb.hooks import Registry

HOME = "index"
TOP, SYSTEM = "", "System"


class Entry(NamedTuple):
    target: str
    title: str
    icon: str = "list"
    section: str = TOP
    order: int = 1000


ENTRIES: Registry[Entry] = Registry("menu entries")


def add(target: str, title: str, *, icon: str = "list", section: str = TOP, order: int = 1000) -> None:
    """`target` is a page's name or a model's label, and `icon` the name of a Material Symbol.

    Entries stand by `order`, and a section where its first entry would. TOP is always first and SYSTEM last.
    """
    ENTRIES.add(target, Entry(target, title, icon, section, order))


def sidebar(request: HttpRequest, visible_apps: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """In Unfold's shape, from the admin's list of the models that this user may see."""
    permitted = [name for name in ENTRIES if name in PAGES and request.user.has_perm(PAGES[name].permission)]
    links = {name: reverse(f"admin:{name}") for name in (HOME, *permitted)}
    entries = list(ENTRIES.values())
    for app in visible_apps:
        for model in (one for one in app["models"] if one["admin_url"]):
            label = model["model"]._meta.label
            links[label] = model["admin_url"]
            if label not in ENTRIES:
                entries.append(Entry(label, model["name"], section=str(app["name"])))

    sections: dict[str, list[dict[str, Any]]] = {TOP: []}
    for entry in sorted(entries, key=lambda one: (one.section == SYSTEM, one.order)):
        if link := links.get(entry.target):
            active = request.path == link if entry.target == HOME else request.path.startswith(link)
            item = {"title": entry.title, "icon": entry.icon, "link": link, "active": active, "has_permission": True}
            sections.setdefault(entry.section, []).append(item)
    return [{"title": title, "items": items} for title, items in sections.items()]


def breadcrumbs(parts: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Unfold's, without the app's name and with each list named as in the sidebar."""
    titles = {f"{label.lower().replace('.', '_')}_changelist": entry.title for label, entry in ENTRIES.items()}
    named = []
    for part in parts:
        view = resolve("/" + part["link"].removeprefix(get_script_prefix())).url_name if part.get("link") else None
        if view != "app_list":
            named.append(part | {"title": titles.get(view or "", part["title"])})
    return named


@register("cmb")
def check_targets(**_: Any) -> list[CheckMessage]:
    known = {HOME, *(model._meta.label for model in apps.get_models())}
    known.update(name for name, page in PAGES.items() if "<" not in page.route)
    hint = "Give the name of a page whose route has no parameters, or a model's label such as auth.User."
    return [
        Error(f"The menu entry {target!r} leads nowhere.", hint=hint, id="dashboard.E001")
        for target in ENTRIES
        if target not in known
    ]
