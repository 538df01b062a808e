from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from matching.people import indexing, photos
from matching.people.geo import GeoIndex
from matching.staff import blending
from matching.staff.explain import explain_pair
from tests.matching.feed.test_feed import public, recommend
from tests.people import crowd, person

pytestmark = pytest.mark.usefixtures("town")

PHOTO = "0" * 24


def ago(days):
    return timezone.now() - timedelta(days=days)


@pytest.mark.thorough
def test_dormant_people_come_from_no_source():
    viewer, nearby, listed, admirer, passed = crowd(5)
    recommend(viewer, [listed])
    admirer.like(viewer)
    viewer.decide(passed, "pass")
    viewer.post("decisions/undo/", {})
    with time_machine.travel(ago(-89.99)):
        assert len(viewer.feed()) == 4
    with time_machine.travel(ago(-90.01)):
        assert viewer.feed() == []  # From the deck already dealt, and from a new deal.
        obstacles = explain_pair(viewer.profile, nearby.profile).obstacles
        assert [check.condition for check in obstacles] == ["the candidate is not dormant"]
        assert [card["id"] for card in viewer.get("likes/")["results"]] == [admirer.id]
        assert viewer.like(admirer)


def test_with_no_visit_the_days_count_from_being_added():
    person(created_at=ago(91))
    added, visited = person(created_at=ago(89)), person(created_at=ago(900), last_active=ago(89), km_north=5)
    assert person().feed() == public([added, visited])


@pytest.mark.parametrize("path", ["me/", "feed/"])
def test_any_request_brings_someone_back_and_to_the_front(path):
    viewer, near, away = person(), person(), person(last_active=ago(1400), km_north=20, photo_keys=PHOTO)
    assert viewer.feed() == [near.id]
    away.get(path)
    assert viewer.feed() == public([near, away])
    assert person().feed(1) == [away.id]


def test_setting_acts_at_once_in_both_directions():
    viewer, month, year = person(), person(last_active=ago(30)), person(last_active=ago(365), km_north=5)
    for days, expected in ((400, [month, year]), (20, []), (90, [month])):
        blending.change_settings(dormant_after_days=days)
        assert viewer.feed() == public(expected)


def test_recent_people_with_a_photo_come_first_and_each_group_nearest_first():
    absent = person(last_active=ago(15), photo_keys=PHOTO)
    faceless = person(last_active=ago(1), km_north=3)
    far, near = (person(last_active=ago(13), photo_keys=PHOTO, km_north=km) for km in (45, 10))
    assert person().feed() == public([near, far, absent, faceless])


def test_fortnight_ends_whether_or_not_the_worker_has_noticed(redis):
    fading, fresh = person(last_active=ago(13), photo_keys=PHOTO), person(photo_keys=PHOTO, km_north=10)
    with time_machine.travel(ago(-2)):
        assert person(km_north=-30).feed() == public([fresh, fading])
        indexing.demote_absent()
        assert GeoIndex(redis).traits_of([fading.pk, fresh.pk])["prominent"].tolist() == [0, 1]


def test_first_and_last_photo_change_the_index(redis):
    one = person()
    prepared = photos.images.Prepared(source_digest="0", files={}, preview=photos.images.Preview(1, 1, ""))
    key = photos.add_prepared(one.pk, prepared).key
    assert GeoIndex(redis).traits_of([one.pk])["prominent"].tolist() == [1]
    photos.remove_photo(one.pk, key)
    assert GeoIndex(redis).traits_of([one.pk])["prominent"].tolist() == [0]
