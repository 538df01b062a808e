"""The ready-made groups of staff."""

from fnmatch import fnmatch
from typing import Any

from django.apps import apps
from django.contrib.auth.management import create_permissions
from django.contrib.auth.models import Group, Permission

from cmb.dashboard.panels import VIEW_HEALTH
from matching.staff.models import ERASE_MEMBER, EXPLAIN_FEED, MODERATE, READ_MESSAGES, VIEW_FIGURES

GROUPS = {
    "Moderator": [
        MODERATE,
        READ_MESSAGES,
        ERASE_MEMBER,
        EXPLAIN_FEED,
        "people.view_attribute",
        "people.view_profile",
        "safety.view_report",
        "safety.view_sanction",
    ],
    "Raffle manager": ["raffles.*"],
    "Analyst": [
        VIEW_FIGURES,
        VIEW_HEALTH,
        EXPLAIN_FEED,
        "feed.view_*",
        "feed.change_*",
        "learning.view_*",
        "learning.change_*",
        "people.view_attribute",
        "batch.view_load",
        "cmb.view_outboxrow",
        "queue.view_queue",
        "raffles.view_raffle",
    ],
}


def create_groups(**_: Any) -> None:
    """Only those that are missing: what an operator has taken from a group must not come back with a migration."""
    missing = GROUPS.keys() - set(Group.objects.values_list("name", flat=True))
    if not missing:
        return
    for app in apps.get_app_configs():  # Those of later apps do not exist yet.
        create_permissions(app, verbosity=0)
    listed = Permission.objects.values_list("pk", "content_type__app_label", "codename")
    names = {pk: f"{app}.{codename}" for pk, app, codename in listed}
    for group in sorted(missing):
        granted = [pk for pk, name in names.items() if any(fnmatch(name, pattern) for pattern in GROUPS[group])]
        Group.objects.create(name=group).permissions.set(granted)
