"""Hash every account's identities, where only those of banned and deleted accounts were kept."""

from itertools import islice
from typing import Any

from django.db import migrations
from django.db.models import Count, Min, OuterRef, Subquery

from matching.people.identities import digest, mailbox, provider_identity

CHUNK = 500


def hash_mailboxes(apps: Any, _editor: Any) -> None:
    profiles, model = apps.get_model("people", "Profile").objects, apps.get_model("people", "IdentityHash")
    live = profiles.exclude(status="deleted").exclude(email="").values_list("pk", "email").iterator()
    while chunk := list(islice(live, CHUNK)):
        # A slot of its own for each, since accounts that already share a mailbox stay.
        hashes = [model(profile_id=pk, digest=digest(mailbox(email)), slot=pk) for pk, email in chunk]
        model.objects.bulk_create(
            hashes, update_conflicts=True, unique_fields=["digest", "profile"], update_fields=["slot"]
        )


def hash_providers(apps: Any, _editor: Any) -> None:
    model = apps.get_model("people", "IdentityHash")
    links = apps.get_model("accounts", "ProviderLink").objects.values_list("profile", "provider", "subject").iterator()
    while chunk := list(islice(links, CHUNK)):
        hashes = [model(profile_id=pk, digest=digest(provider_identity(name, subject))) for pk, name, subject in chunk]
        model.objects.bulk_create(hashes, ignore_conflicts=True)


def note_who_is_blocked(apps: Any, _editor: Any) -> None:
    blocked = apps.get_model("people", "Profile").objects.filter(pk=OuterRef("blocked"))
    apps.get_model("people", "Block").objects.update(known_name=Subquery(blocked.values("name")))


def announce_links(apps: Any, _editor: Any) -> None:
    """A worker then carries blocks and bans over to the accounts that people have already made."""
    hashes, row = apps.get_model("people", "IdentityHash").objects, apps.get_model("cmb", "OutboxRow")
    shared = hashes.values("digest").annotate(accounts=Count("pk"), first=Min("profile")).filter(accounts__gt=1)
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
        for step in (hash_mailboxes, hash_providers, note_who_is_blocked, announce_links)
    ]
