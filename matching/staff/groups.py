"""The ready-made groups of staff."""

from fnmatch import fnmatch
from typing import Any

from django.apps import apps
from django.contrib.auth.management import create_permissions
from django.contrib.auth.models import Group, Permission
from django.db import transaction

from cmb.dashboard.panels import VIEW_HEALTH
from matching.staff.models import ERASE_MEMBER, EXPLAIN_FEED, MODERATE, READ_MESSAGES, VIEW_FIGURES, GroupSettings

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
        "people.view_plan",
        "batch.view_load",
        "cmb.view_outboxrow",
        "queue.view_queue",
        "raffles.view_raffle",
    ],
    "Operator": [
        VIEW_HEALTH,
        "batch.view_load",
        "cmb.view_outboxrow",
        "crdt.*",
        "queue.*",
        "verification.*_verificationsettings",
        "people.view_attribute",
        "people.change_attribute",
        "people.*_plan",
        "people.*_membership",
    ],
}


@transaction.atomic
def create_groups(**_: Any) -> None:
    """A group that exists gains only permissions that are new, so what an operator took from it never comes back."""
    for app in apps.get_app_configs():  # Those of later apps do not exist yet.
        create_permissions(app, verbosity=0)
    listed = Permission.objects.values_list("pk", "content_type__app_label", "codename")
    names = {pk: f"{app}.{codename}" for pk, app, codename in listed}
    offered = GroupSettings.objects.first() or GroupSettings()
    for title, patterns in GROUPS.items():
        group, is_new = Group.objects.get_or_create(name=title)
        fresh = (pk for pk in names if is_new or pk > offered.last_permission)
        group.permissions.add(*(pk for pk in fresh if any(fnmatch(names[pk], pattern) for pattern in patterns)))
    offered.last_permission = max(names)
    offered.save()
