"""What version 0.1.0 stored: hashes of deleted accounts only, and live accounts that share a mailbox."""

from importlib import import_module

import pytest
from django.apps import apps

from cmb.durability import outbox
from cmb.errors import ConflictError
from matching.accounts.erasure import erase_account
from matching.accounts.models import ProviderLink
from matching.people import identities
from matching.people.models import Block, IdentityHash, Profile
from matching.people.services import update_profile
from tests.people import crowd, person

pytestmark = pytest.mark.usefixtures("town")


def test_stored_accounts_are_linked_and_stay():
    ann, first, second, barred, returned = crowd(5)
    for one, email in ((first, "max@example.com"), (second, "max+2@example.com"), (returned, "scam@example.com")):
        Profile.objects.filter(pk=one.pk).update(email=email)
    Profile.objects.filter(pk=barred.pk).update(status="deleted")
    IdentityHash.objects.create(profile_id=barred.pk, digest=identities.digest("scam@example.com"), banned=True)
    ProviderLink.objects.bulk_create([ProviderLink(profile_id=first.pk, provider="apple", subject="1")])
    Block.objects.create(blocker_id=ann.pk, blocked_id=first.pk)

    for step in import_module("matching.people.migrations.0003_fill_identities").Migration.operations:
        step.code(apps, None)
    outbox.sweep()

    assert identities.find(["apple 1"]).get().profile_id == first.pk
    assert [(one["profile"], one["name"]) for one in ann.get("blocks/")["results"]] == [(first.id, "Invented")]
    assert ann.feed() == []
    assert Profile.objects.get(pk=returned.pk).status == "banned"
    assert first.feed() == [second.id]
    update_profile(second.pk, email="max+3@example.com")
    erase_account(first.pk)
    with pytest.raises(ConflictError):
        person(email="max@example.com")


def test_digests_are_those_that_were_stored(settings):
    settings.HASH_KEY = "fixed"
    assert identities.digest("ada@example.com") == "1cd2f56710f904ddca425f6b481957e432f66e2f519e8dda9481a149bcc7fb38"
