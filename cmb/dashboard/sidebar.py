"""The sidebar lists what the user may open. A model that is not placed here goes under its app's name."""

from typing import Any

from django.http import HttpRequest
from django.urls import reverse

from cmb.dashboard.pages import PAGES

# Per section, a page's name or a model's label, with its title and Material icon.
SECTIONS = {
    "": {
        "index": ("Dashboard", "dashboard"),
        "models": ("Models", "compare_arrows"),
        "places": ("Places", "map"),
        "explain": ("Explain a feed", "troubleshoot"),
        "health": ("Health", "monitor_heart"),
    },
    "Moderation": {
        "safety.Report": ("Reports", "flag"),
        "people.Profile": ("Members", "person_search"),
        "safety.Sanction": ("Sanctions", "gavel"),
        "accounts.AgeHold": ("Age holds", "no_accounts"),
        "admin.LogEntry": ("Staff log", "history"),
    },
    "Raffles": {
        "raffles.Raffle": ("Raffles", "confirmation_number"),
        "raffles.Entrant": ("Entrants", "group"),
        "raffles.Entry": ("Entries", "receipt_long"),
        "raffles.Award": ("Winners", "trophy"),
        "raffles.AuditRow": ("Audit trail", "history_edu"),
    },
    "Feed": {
        "feed.Recommender": ("Blend", "tune"),
        "feed.FeedSettings": ("Feed settings", "settings"),
        "learning.TrainingRun": ("Training runs", "model_training"),
        "learning.Version": ("Vector versions", "layers"),
        "decisions.Decision": ("Decisions", "swipe"),
        "decisions.Match": ("Matches", "favorite"),
        "people.Block": ("Blocks", "block"),
    },
    "System": {
        "queue.Queue": ("Queues", "pending_actions"),
        "batch.Load": ("Loads", "upload_file"),
        "cmb.OutboxRow": ("Outbox", "outbox"),
        "crdt.Set": ("Set store", "database"),
        "auth.User": ("Staff", "badge"),
        "auth.Group": ("Groups", "groups"),
    },
}


def sidebar(request: HttpRequest, apps: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """In Unfold's shape, from the admin's list of the models that this user may see."""
    models = {one["model"]._meta.label: (app, one) for app in apps for one in app["models"] if one["admin_url"]}
    placed = {name for entries in SECTIONS.values() for name in entries}
    permitted = [one.name for one in PAGES if one.name in placed and request.user.has_perm(one.permission)]
    links = {name: reverse(f"admin:{name}") for name in ("index", *permitted)}
    links |= {label: model["admin_url"] for label, (_, model) in models.items()}

    sections = {title: dict(entries) for title, entries in SECTIONS.items()}
    for label, (app, model) in models.items():
        if label not in placed:
            sections.setdefault(str(app["name"]), {})[label] = (model["name"], "list")
    sections["System"] = sections.pop("System")  # Stays last.

    def item(link: str, title: str, icon: str) -> dict[str, Any]:
        active = request.path == link if link == links["index"] else request.path.startswith(link)
        return {"title": title, "icon": icon, "link": link, "active": active, "has_permission": True}

    return [
        {"title": title, "items": [item(links[name], *entry) for name, entry in entries.items() if name in links]}
        for title, entries in sections.items()
    ]
