import random

import pytest
from django.core.management import CommandError

from matching.contacts import services
from matching.contacts.sets import ContactSets
from matching.files import contacts
from matching.people.services import update_profile

HEADER = "profile_id,contact\n"


def test_mutual_counts_equal_brute_force(load, keys, redis, monkeypatch):
    monkeypatch.setattr(contacts, "ROWS_PER_TRANSACTION", 25)
    chance = random.Random(1)
    friends = {name: {f"c{chance.randrange(80)}" for _ in range(chance.randrange(1, 70))} for name in keys}
    rows = [f"{name},{friend}\n" for name in keys for friend in friends[name]]
    text = HEADER + "".join(chance.sample(rows, len(rows)) + rows[:5])
    assert "6 lists written" in load("contacts", text)
    assert "6 lists unchanged" in load("contacts", text)
    for name, key in keys.items():
        expected = [len(friends[name] & friends[other]) for other in keys]
        assert ContactSets(redis).count_shared(key, list(keys.values())) == expected


def test_a_number_is_read_in_its_owners_country(load, keys, redis):
    update_profile(keys["a"], country="FR")
    update_profile(keys["c"], country="DE")
    load(
        "contacts", HEADER + "a,06 12 34 56 78\na,Jo@Example.com\nb,+33612345678\nb,jo@example.com\nc,06 12 34 56 78\n"
    )
    assert ContactSets(redis).count_shared(keys["a"], [keys["b"], keys["c"]]) == [2, 0]


def test_local_numbers_are_skipped_and_other_forms_agree(load, keys, redis):
    rows = "a,253-0000\nb,253-0000\na,212 555 0123 x12\nb,2125550123\na,+52 1 55 1234 5678\nb,+525512345678\n"
    assert "2 skipped: a phone number without its area code" in load("contacts", HEADER + rows)
    assert ContactSets(redis).count_shared(keys["a"], [keys["a"], keys["b"]]) == [2, 2]
    assert "1 skipped" in load("contacts", HEADER + "c,253-0000\n")


def test_a_reload_leaves_what_members_uploaded_or_removed(load, keys):
    load("contacts", HEADER + "a,x\nb,x\nc,x\n")
    services.upload(keys["a"], ["x", "y", "z"])
    services.upload(keys["b"], [])
    assert "2 lists skipped" in load("contacts", HEADER + "a,x\nb,x\nc,x\nc,y\n")
    assert [services.count_contacts(keys[name]) for name in "abc"] == [3, 0, 2]


def test_bad_rows_are_named_without_their_contact(load, run, keys, monkeypatch):
    monkeypatch.setattr(services, "MOST_CONTACTS", 2)
    with pytest.raises(CommandError, match="5 of 8 rows"):
        load("contacts", HEADER + "a,3.36123E+10\na,private\0\nb,x\nb,y\nb,z\nc,x\nc,x\nc,y\n")
    assert run.output.startswith(
        "line 2, column contact: is a number that a spreadsheet has rounded: format the column as text "
        'line 3, column contact: holds a control character line 4, column profile_id: "b" has more than 2 contacts'
    )
