"""Mark every account's identities, where only those of banned and deleted accounts were kept."""

from itertools import islice
from typing import Any

from django.db import migrations
from django.db.models import Count, Min, OuterRef, Subquery

from matching.people.identities import digest, mailbox, provider_identity

CHUNK = 500


def mark_mailboxes(apps: Any, _editor: Any) -> None:
    profiles, mark = apps.get_model("people", "Profile").objects, apps.get_model("people", "IdentityMark")
    live = profiles.exclude(status="deleted").exclude(email="").values_list("pk", "email").iterator()
    while chunk := list(islice(live, CHUNK)):
        # A slot of its own for each, since accounts that already share a mailbox stay.
        marks = [mark(profile_id=pk, digest=digest(mailbox(email)), slot=pk) for pk, email in chunk]
        mark.objects.bulk_create(
            marks, update_conflicts=True, unique_fields=["digest", "profile"], update_fields=["slot"]
        )


def mark_providers(apps: Any, _editor: Any) -> None:
    mark = apps.get_model("people", "IdentityMark")
    links = apps.get_model("accounts", "ProviderLink").objects.values_list("profile", "provider", "subject").iterator()
    while chunk := list(islice(links, CHUNK)):
        marks = [mark(profile_id=pk, digest=digest(provider_identity(name, subject))) for pk, name, subject in chunk]
        mark.objects.bulk_create(marks, ignore_conflicts=True)


def note_who_is_blocked(apps: Any, _editor: Any) -> None:
    blocked = apps.get_model("people", "Profile").objects.filter(pk=OuterRef("blocked"))
    apps.get_model("people", "Block").objects.update(known_name=Subquery(blocked.values("name")))


def announce_links(apps: Any, _editor: Any) -> None:
    """A worker then carries blocks and bans over to the accounts that people have already made."""
    marks, row = apps.get_model("people", "IdentityMark").objects, apps.get_model("cmb", "OutboxRow")
    shared = marks.values("digest").annotate(accounts=Count("pk"), first=Min("profile")).filter(accounts__gt=1)
    rows = [
        row(subscriber="people.announce_links", payload=f'{{"type": "accounts.link_found", "profile": {pk}}}')
        for pk in {one["first"] for one in shared}
    ]
    row.objects.bulk_create(rows, batch_size=CHUNK)


class Migration(migrations.Migration):
    dependencies = [
        ("people", "0002_identities"),
        ("accounts", "0001_initial"),
        ("cmb", "0003_subscribers_and_versions"),
    ]
    operations = [
        migrations.RunPython(step, migrations.RunPython.noop)
        for step in (mark_mailboxes, mark_providers, note_who_is_blocked, announce_links)
    ]
