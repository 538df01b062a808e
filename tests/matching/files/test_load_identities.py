import pytest
from django.core.management import CommandError

from matching.accounts.erasure import erase_account
from matching.files import profiles
from matching.people.models import Block, Profile
from matching.people.services import update_profile
from tests.people import person

pytestmark = pytest.mark.usefixtures("town")


def blocked_ids():
    return set(Block.objects.values_list("blocked__external_id", flat=True))


@pytest.mark.thorough
def test_a_file_brings_one_account_per_mailbox(load_people, run):
    person(email="ann@example.com")
    with pytest.raises(CommandError):
        load_people(*({"id": f"u{n}", "email": f"{name}@example.com"} for n, name in enumerate(["ann+1", "b", "b+1"])))
    assert "reaches the mailbox of another profile" in run.output
    assert "is the same mailbox as" in run.output
    load_people({"id": "b", "email": "b@example.com"})
    assert "1 updated" in load_people({"id": "b", "email": "b+1@example.com"})


def test_a_mailbox_that_is_taken_during_the_load_is_skipped(load_people, monkeypatch):
    write = profiles.write
    monkeypatch.setattr(profiles, "write", lambda *given: (person(email="a+1@example.com"), write(*given)))
    said = load_people({"id": "a", "email": "a@example.com"}, {"id": "b", "email": "b@example.com"})
    assert "1 created" in said
    assert "1 skipped: the id or address was taken meanwhile" in said
    assert not Profile.objects.filter(external_id="a").exists()


@pytest.mark.thorough
def test_a_block_reaches_loaded_accounts(load_people):
    ann, him = person(), person(external_id="old", email="first@example.com")
    ann.block(him)
    for email in ("second@example.com", "third@example.com"):
        update_profile(him.pk, email=email)
    load_people({"id": "new", "email": "first@example.com"}, {"id": "changed", "email": "other@example.com"})
    assert blocked_ids() == {"old", "new"}
    erase_account(him.pk)
    load_people({"id": "changed", "email": "third@example.com"})
    assert blocked_ids() == {"old", "new", "changed"}


def test_a_loaded_block_reaches_his_other_account(load):
    ann, him = person(external_id="ann"), person(external_id="old", name="Max", email="first@example.com")
    update_profile(him.pk, email="second@example.com")
    person(external_id="new", email="first@example.com")
    load("blocks", "profile_id,blocked_id\nann,old\n")
    assert blocked_ids() == {"old", "new"}
    assert [(one["profile"], one["name"]) for one in ann.get("blocks/")["results"]] == [(him.id, "Max")]


def test_a_loaded_block_of_a_deleted_account_reaches_its_owner(load):
    person(external_id="ann")
    for one in (person(external_id="old", email="max@example.com"), person(external_id="unknown")):
        erase_account(one.pk)
    person(external_id="new", email="max+2@example.com")
    assert "1 skipped: a member has been deleted" in load("blocks", "profile_id,blocked_id\nann,old\nann,unknown\n")
    assert blocked_ids() == {"old", "new"}
