import csv
import re
from datetime import UTC, date, datetime, timedelta

import pytest
from django.contrib.auth.hashers import make_password
from django.core.management import CommandError
from redis import RedisError

from cmb.batch.models import Load
from cmb.queue.worker import run_until_empty
from matching.people.geo import GeoIndex
from matching.people.ids import erased_id
from matching.people.indexing import active_records
from matching.people.models import Profile
from matching.people.services import update_profile
from matching.safety import sanctions


def assert_indexed(redis):
    ids = list(Profile.objects.order_by("pk").values_list("pk", flat=True))
    assert GeoIndex(redis).traits_of(ids).tolist() == active_records(ids).tolist()


def test_a_row_becomes_the_profile_that_the_app_would_have_saved(load_people, redis):
    password_hash = make_password("secret")
    row = {"id": "007", "gender": "F", "seeks": "Men|nb", "email": "Ana@Example.com", "bio": "Hi,\nyou"}
    row |= {"timezone": "europe/paris", "country": "na", "last_active": "2025-01-02T03:04:05.5Z"}
    assert "1 created" in load_people(row | {"password_hash": password_hash})

    loaded = Profile.objects.values().get()
    assert (
        loaded
        | {
            "external_id": "007",
            "gender": 1,
            "seeks": 6,
            "birth_date": date(1995, 2, 26),
            "latitude": 40.78,
            "email": "ana@example.com",
            "bio": "Hi,\nyou",
            "timezone": "Europe/Paris",
            "country": "NA",
            "status": "active",
            "last_active": datetime(2025, 1, 2, 3, 4, 5, 500_000, UTC),
            "password_hash": password_hash,
        }
        == loaded
    )
    Profile.objects.get().save()
    assert Profile.objects.values().get() == loaded | {"as_loaded": False}
    assert_indexed(redis)


@pytest.mark.thorough
def test_loading_twice_changes_nothing(load_people):
    people = [{"id": "a", "last_active": "2025-01-01"}, {"id": "b"}]
    load_people(*people)
    before = list(Profile.objects.order_by("pk").values())
    assert "2 unchanged" in load_people(*people)
    assert list(Profile.objects.order_by("pk").values()) == before
    load_people({"id": "c"})
    assert Profile.objects.get(external_id="c").pk == before[-1]["id"] + 1


def test_a_newer_file_updates_the_columns_that_it_has(load_people, redis):
    load_people({"id": "a", "bio": "Kept", "last_active": "2025-06-01"}, {"id": "b"})
    moved = {"id": "a", "latitude": "48.85", "longitude": "2.35", "last_active": "2025-01-01"}
    assert "2 updated" in load_people(moved, {"id": "b", "status": "paused"})
    profile = Profile.objects.get(external_id="a")
    assert (profile.latitude, profile.bio, profile.last_active.month) == (48.85, "Kept", 6)
    assert_indexed(redis)


def test_a_reload_undoes_no_edit_pause_ban_or_deletion(load_people):
    load_people(*({"id": name} for name in "abcd"))
    keys = dict(Profile.objects.values_list("external_id", "pk"))
    update_profile(keys["a"], name="Edited")
    update_profile(keys["b"], paused=True)
    Profile.objects.filter(pk=keys["c"]).update(status="banned")
    Profile.objects.filter(pk=keys["d"]).update(status="deleted", external_id=erased_id("d"))
    before = list(Profile.objects.order_by("pk").values())
    output = load_people(*({"id": name, "name": "Old", "status": "active"} for name in "abcd"))
    assert list(Profile.objects.order_by("pk").values()) == before
    assert "1 skipped: the member has been deleted 1 skipped: the member is banned 2 skipped: changed here" in output


def test_a_ban_in_a_file_holds_until_staff_lift_it(load_people, keys):
    banned = {"id": "a", "status": "banned"}
    assert "1 banned" in load_people(banned)
    assert sanctions.in_force(keys["a"]).kind == "ban"
    sanctions.unban(keys["a"], by=None)
    load_people(banned)
    assert Profile.objects.get(pk=keys["a"]).status == "active"


@pytest.mark.thorough
def test_people_whom_a_file_marks_as_deleted_leave_only_a_trace(load_people, load, keys):
    people = [{"id": name, "name": "Private", "email": f"{name}@example.com"} for name in ("known", "new")]
    load_people(people[0])
    load_people(*(person | {"status": "deleted"} for person in [*people, {"id": "a"}]))
    run_until_empty()
    assert Profile.objects.get(pk=keys["a"]).status == "active"  # They use the app here.
    assert "2 skipped: the member has been deleted" in load_people(*people)
    assert "1 skipped: the address is a banned or deleted member's" in load_people(people[0] | {"id": "renamed"})
    assert not re.search("Private|example|known", str(list(Profile.objects.filter(status="deleted").values())))
    assert "1 skipped: a member has been deleted" in load("blocks", "profile_id,blocked_id\na,new\n")


@pytest.mark.thorough
def test_an_address_belongs_to_one_profile(load_people, run):
    load_people({"id": "a", "email": "a@example.com"})
    emails = {"a": "a@example.com", "b": "A@example.com", "c": "c@example.com", "d": "c@example.com", "e": "", "f": ""}
    with pytest.raises(CommandError, match="3 of 6 rows"):
        load_people(*({"id": name, "email": email} for name, email in emails.items()))
    assert 'line 3, column email: "a@example.com" is the address of another profile' in run.output
    assert 'line 4, column email: "c@example.com" is the same address as line 5' in run.output


TOO_YOUNG = datetime.now(UTC).date() - timedelta(days=18 * 365)
BAD_ROWS = {
    "column birth_date: .* minor": {"birth_date": TOO_YOUNG},
    "column id: .* a spreadsheet has rounded": {"id": "1.23457E+11"},
    "column birth_date: .* older than 120": {"birth_date": "1900-01-01"},
    "column latitude: .* beyond 90: latitude and longitude seem swapped": {"latitude": "139.7", "longitude": "35.7"},
    "column latitude: .* Antarctica": {"latitude": "-73.96", "longitude": "40.77"},
    "column latitude: .* not between -90 and 90": {"latitude": "400"},
    "column longitude: .* more than 180": {"longitude": "181"},
    "column min_age: .* more than max_age": {"min_age": "40", "max_age": "30"},
    "column min_age: .* less than 18": {"min_age": "16"},
    "column gender: .* not one of": {"gender": "robot"},
    "column timezone: .* not a time zone": {"timezone": "Mars"},
    "column country: .* such as US or GB": {"country": "UK"},
    "column email: .* not an e-mail address": {"email": "ana at example.com"},
    "column last_active: .* future": {"last_active": "2999-01-01"},
}


@pytest.mark.thorough
@pytest.mark.parametrize("message", BAD_ROWS)
def test_a_bad_row_is_named_and_nothing_is_written(message, load_people, run):
    with pytest.raises(CommandError, match="1 of 2 rows"):
        load_people({"id": "a"}, {"id": "b"} | BAD_ROWS[message])
    assert re.search(f"line 3, {message}", run.output)
    assert "hunter2" not in run.output
    assert not Profile.objects.exists()


def test_a_place_that_mirrors_the_rest_of_the_file_is_suspect(load_people, run):
    people = [{"id": n, "latitude": "48.85", "longitude": "2.35"} for n in range(20)]
    people.append({"id": "swapped", "latitude": "2.35", "longitude": "48.85"})
    with pytest.raises(CommandError):
        load_people(*people)
    assert run.output.startswith('line 22, column latitude: "2.35" is far from the others')
    assert "21 created" in load_people(*people, options=["--trust-coordinates"])


def test_a_dry_run_writes_nothing(load_people):
    assert "1 good" in load_people({"id": "a"}, options=["--dry-run"])
    assert not Profile.objects.exists()
    assert Load.objects.get().status == "checked"


@pytest.mark.thorough
def test_rejected_rows_can_be_corrected_and_loaded(load_people, run, tmp_path):
    output = load_people({"id": "a"}, {"id": "b", "name": "=1+1", "gender": "robot"}, options=["--skip-invalid"])
    assert "1 created 1 rejected" in output
    rejected = tmp_path / "profiles.rejected.csv"
    (row,) = csv.DictReader(rejected.read_text().splitlines())
    assert (row["name"], row["longitude"], row["rejected_at"]) == ("'=1+1", "-73.96359", "line 3")

    rejected.write_text(rejected.read_text().replace("robot", "man"))
    run("load_profiles", rejected)
    assert Profile.objects.get(external_id="b").name == "=1+1"


def test_skipping_every_row_is_a_failure(load_people):
    with pytest.raises(CommandError, match="No row is valid"):
        load_people({"id": "a", "gender": "robot"}, options=["--skip-invalid"])


@pytest.mark.thorough
def test_the_record_of_a_load_has_causes_but_no_values(load_people, load, admin_client):
    with pytest.raises(CommandError):
        load_people({"id": "a"}, {"id": "b", "email": "private"})
    with pytest.raises(CommandError, match="private"):
        load("profiles", "a,private,woman\n")
    assert "private" not in str(list(Load.objects.values()))
    record = Load.objects.last()
    assert (record.command, record.status, record.rows, record.rejected) == ("load_profiles", "failed", 2, 1)
    assert "load_profiles" in admin_client.get("/admin/batch/load/").text
    assert "line 3, column email: is not" in admin_client.get(f"/admin/batch/load/{record.pk}/change/").text


def test_a_load_that_could_not_reach_redis_fails_and_the_next_finishes_it(load_people, redis, redis_down):
    with redis_down(), pytest.raises(RedisError):
        load_people({"id": "a"})
    load_people({"id": "a"})
    assert_indexed(redis)
