import random

import pytest

from cmb import mending
from matching.contacts.hashing import contact_hash, normalise
from matching.contacts.models import ContactList
from matching.contacts.services import UPLOADS_PER_DAY
from matching.contacts.sets import ContactSets
from tests.people import crowd, person


def upload(member, contacts):
    return member.request("put", "contacts/", {"contacts": contacts})


def counts(member, path="feed/"):
    return {card["id"]: card["mutual_friends"] for card in member.get(path)["results"]}


@pytest.mark.parametrize(
    ("written", "country", "expected"),
    [
        ("(212) 555-0123", "", "+12125550123"),
        ("\u202a+1 212\u2011555\u20110123\u202c", "GB", "+12125550123"),
        ("020 7946 0018", "GB", "+442079460018"),
        ("0044 20 7946 0018", "DE", "+442079460018"),
        (" Ann@Example.COM ", "", "ann@example.com"),
        ("Ab12", "", "Ab12"),
        ("100004123456789", "", "100004123456789"),
    ],
)
def test_contact_is_normalised(written, country, expected):
    assert normalise(written, country) == expected


def test_hash_depends_on_the_key(settings):
    first = contact_hash("+12125550123")
    settings.HASH_KEY = "another"
    assert contact_hash("+12125550123") != first


def test_counts_equal_brute_force_however_long_the_lists(redis):
    shuffle = random.Random(0)
    lists = {owner: shuffle.sample(range(-3000, 3000), shuffle.choice([0, 5, 300, 5000])) for owner in range(40)}
    ContactSets(redis).replace(lists.items())
    for owner, mine in lists.items():
        assert ContactSets(redis).count_shared(owner, list(lists)) == [
            len({*mine} & {*theirs}) for theirs in lists.values()
        ]


def test_count_shows_from_the_threshold_and_follows_changes(town, redis):
    viewer, three, two = crowd(3)
    assert counts(viewer) == {three.id: 0, two.id: 0}
    upload(viewer, ["a", "b", "c", "d"])
    upload(three, ["a", "b", "c"])
    upload(two, ["a", "b", "z"])
    assert counts(viewer) == {three.id: 3, two.id: 0}
    three.like(viewer)
    redis.flushall()
    mending.mend()
    assert counts(viewer, "likes/") == {three.id: 3}
    assert three.request("delete", "contacts/").status_code == 204
    assert counts(viewer) == {three.id: 0, two.id: 0}


def test_only_hashes_are_kept(town):
    assert upload(person(), ["ann@example.com", "ANN@example.com", ""]).json() == {"count": 1}
    assert len(ContactList.objects.get().hashes) == 8


def test_changed_uploads_are_rationed_but_retries_are_not(town):
    member = person()
    for attempt in range(UPLOADS_PER_DAY):
        member.request("delete", "contacts/")
        assert [upload(member, [f"c{attempt}"]).status_code for _ in range(2)] == [200, 200]
    refused = upload(member, ["one more"])
    assert refused.status_code == 429
    assert 0 < int(refused["Retry-After"]) <= 86400
    assert upload(person(), ["c"] * 5001).status_code == 400
