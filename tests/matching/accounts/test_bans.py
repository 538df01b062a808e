from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from django.core.management import call_command

from cmb.queue.worker import run_until_empty
from matching.accounts.erasure import erase_account
from matching.people import identities
from matching.people.models import Profile
from matching.safety import sanctions
from tests.matching.accounts.visitor import EMAIL, PASSWORD, post, refusal, sign_in, sign_up, ticket, try_sign_up, works

pytestmark = pytest.mark.usefixtures("town")


def only_member():
    return Profile.objects.get().pk


def load(tmp_path, status):
    file = tmp_path / "people.csv"
    file.write_text(
        "id,name,gender,birth_date,latitude,longitude,seeks,min_age,max_age,max_distance_km,email,status\n"
        f"a1,Ada,woman,1994-03-09,40.7,-74.0,man,20,40,30,{EMAIL},{status}\n"
    )
    call_command("load_profiles", str(file))


def test_a_ban_closes_every_way_in_and_only_its_owner_is_told():
    token = sign_up()
    sanctions.ban(only_member(), by=None)
    assert not works(token)
    assert refusal(sign_in(password="wrong")) == (400, "bad_credentials")
    for attempt in (sign_in(), try_sign_up(), post("reset-password", ticket=ticket(), password=PASSWORD)):
        assert refusal(attempt) == (403, "banned")


def test_a_ban_covers_the_mailbox_until_it_is_lifted():
    sign_up("ada.l@gmail.com")
    sanctions.ban(only_member(), by=None)
    assert refusal(try_sign_up("A.dal+2@googlemail.com")) == (403, "banned")
    assert identities.mailbox('"ad\\al"@\uff47mail.com') == "adal@gmail.com"
    sanctions.unban(only_member(), by=None)
    assert refusal(try_sign_up("adal+2@gmail.com")) == (409, "account_exists")


@pytest.mark.thorough
def test_a_banned_member_may_leave_and_stays_banned():
    sign_up()
    sanctions.ban(only_member(), by=None)
    assert post("delete-account", ticket=ticket()).status_code == 202
    run_until_empty(["erasure"])
    assert Profile.objects.values_list("status", "email").get() == ("deleted", "")
    assert refusal(try_sign_up()) == (403, "banned")


def test_leaving_neither_shortens_a_suspension_nor_makes_it_a_ban():
    sign_up()
    sanctions.suspend(only_member(), until=datetime.now(UTC) + timedelta(days=1), by=None)
    assert refusal(sign_in()) == (403, "suspended")
    erase_account(only_member())
    assert refusal(try_sign_up()) == (403, "suspended")
    with time_machine.travel(datetime.now(UTC) + timedelta(days=2)):
        sanctions.lift_expired()
    assert try_sign_up().status_code == 201


def test_someone_who_left_ahead_of_a_ban_can_still_be_barred():
    sign_up()
    erase_account(only_member())
    identities.set_barred([only_member()])
    assert refusal(try_sign_up()) == (403, "banned")


def test_a_ban_from_a_file_covers_the_mailbox(tmp_path):
    load(tmp_path, "banned")
    assert refusal(try_sign_up("ada+2@example.com")) == (403, "banned")


@pytest.mark.thorough
@pytest.mark.parametrize("worker_ran", [False, True])
def test_an_old_file_revives_nobody_but_they_may_return_themselves(tmp_path, worker_ran):
    load(tmp_path, "active")
    erase_account(only_member())
    if worker_ran:
        run_until_empty(["erasure"])
    load(tmp_path, "active")
    assert Profile.objects.values_list("status", "name").get() == ("deleted", "")
    assert identities.banned_or_deleted([EMAIL, "bo@example.com"]) == {EMAIL}
    token = sign_up()
    run_until_empty(["erasure"])
    assert works(token)
