import random

import phonenumbers
import pytest

from cmb.durability import repair
from matching.contacts.hashing import contact_hash, normalise
from matching.contacts.models import ContactList
from matching.contacts.services import UPLOADS_PER_DAY
from matching.contacts.sets import ContactSets
from tests.people import crowd, person

EXTENSIONS = ["x12", " x 12", " X12", " ext. 12", " (ext 12)", " Extension 12", ",,1", ";1#", "p12", " #12", ", ext. 4"]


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
        *((f"(212) 555-0123{tail}", "", "+12125550123") for tail in EXTENSIONS),
        ("tel:+1-212-555-0123;ext=2", "FR", "+12125550123"),
        ("+52 1 55 1234 5678", "", "+525512345678"),
        *((f"{old} 55 1234 5678", "MX", "+525512345678") for old in ("", "044", "045", "01", "1", "521", "00 52 1")),
        ("+55 81 8704-2155", "", "+5581987042155"),
        ("+55 11 2345-6789", "", "+551123456789"),
        ("+57 1 234 5678", "", "+576012345678"),
        ("0168 123 4567", "VN", "+84381234567"),
        ("+229 97 12 34 56", "", "+2290197123456"),
        ("612345678", "FR", "+33612345678"),
        ("310-1234", "CA", "+13101234"),
        ("020 7946 0018", "UK", "+442079460018"),
        ("212 555 0123", "ZZ", "+12125550123"),
        ("12345678", "", "12345678"),
        ("12345678x9", "", "12345678x9"),
        (" Ann@Example.COM ", "", "ann@example.com"),
        ("Ab12", "", "Ab12"),
        ("100004123456789", "", "100004123456789"),
    ],
)
def test_contact_is_normalised(written, country, expected):
    assert normalise(written, country) == expected


@pytest.mark.parametrize(
    ("written", "country"),
    [
        *((local, "US") for local in ("253-0000", "2530000", "+1 253 0000", "253-0000 x12", "310-1234", "\u202a")),
        ("253-0000", "FR"),
        ("7946 0018", "GB"),
        ("98765-4321", "BR"),
        ("9876 5432", "AU"),
        ("2345678", "DE"),
        ("15 2345 6789", "AR"),
        ("1234 5678", "MX"),
    ],
)
def test_a_number_without_its_area_code_names_nobody(written, country):
    assert contact_hash(written, country) is None


def test_every_countrys_ordinary_numbers_are_read_whole():
    for country in phonenumbers.SUPPORTED_REGIONS:
        for kind in phonenumbers.supported_types_for_region(country):
            number = phonenumbers.example_number_for_type(country, kind)
            forms = [phonenumbers.format_number(number, form) for form in range(4)]  # Each format.
            whole = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
            assert {normalise(form, country) for form in forms if len(form) >= 7} == {whole}


def test_stored_hashes_stay_the_same(settings):
    settings.HASH_KEY = "k"
    assert contact_hash("(212) 555-0123") == -953829118987048536


def test_local_numbers_make_no_mutual_friends(town):
    viewer, other = crowd(2)
    for member in (viewer, other):
        assert upload(member, ["253-0000", "253-0001", "253-0002", "212 555 0123"]).json() == {"count": 1}
    assert counts(viewer) == {other.id: 0}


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
    repair.rebuild_indexes()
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
