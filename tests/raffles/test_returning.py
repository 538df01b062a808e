"""A new account is not a new person."""

import pytest

from cmb.queue.worker import run_until_empty
from matching.accounts.erasure import erase_account
from matching.people import identities
from raffles.entries import disqualification, personal_data
from raffles.models import Entrant
from tests.people import person
from tests.raffles.making import close, enter, load, open_raffle, refusal

pytestmark = pytest.mark.usefixtures("town")


def come_back(member, *, worker_ran=True):
    erase_account(member.pk)
    if worker_ran:
        run_until_empty(["erasure"])
    return person(email=f"max+{member.pk}@example.com", external_id=f"after-{member.pk}")


def entered(**fields):
    member = person(**{"email": "max@example.com"} | fields)
    enter(member)
    return member, Entrant.objects.get(profile=member.pk)


def rule(entrant, reason):
    disqualification.rule_on_person(entrant, "test", reason=reason)


@pytest.mark.parametrize("worker_ran", [False, True])
def test_a_disqualification_follows_until_it_is_lifted(worker_ran):
    open_raffle(), open_raffle("autumn")
    first, entrant = entered()
    rule(entrant, "fraud")
    second = come_back(first, worker_ran=worker_ran)
    assert refusal(enter(second)) == (403, "disqualified")
    assert second.get("raffles/spring/me/")["disqualified"] == "fraud"
    assert enter(second, slug="autumn").status_code == 201
    rule(entrant, "")
    assert enter(second).status_code == 201


def test_a_later_disqualification_reaches_the_new_account():
    open_raffle()
    first, entrant = entered()
    second = come_back(first)
    enter(second)
    rule(entrant, "fraud")
    assert second.get("raffles/spring/me/")["tickets"] == 0


def test_a_file_gives_the_new_account_no_tickets(tmp_path):
    open_raffle()
    first, entrant = entered()
    rule(entrant, "fraud")
    second = come_back(first)
    load(tmp_path, f"bundle,trigger,weight\nafter-{first.pk},survey,5\n")
    assert Entrant.objects.values_list("disqualified", "tickets").get(profile=second.pk) == ("fraud", 0)


def test_accounts_that_are_linked_later_share_it():
    open_raffle()
    (first, entrant), (second, _) = entered(), entered(email="other@example.com")
    rule(entrant, "fraud")
    for one in (first, second):
        identities.remember(one.pk, ["apple 1"])
    run_until_empty(["raffles"])
    assert second.get("raffles/spring/me/")["tickets"] == 0


def test_a_friend_counts_once_however_often_they_return():
    open_raffle()
    ada, _ = entered(email="ada@example.com")
    code, friend = ada.get("raffles/spring/referral/")["code"], person(email="max@example.com")
    for worker_ran in (True, False, True):
        assert enter(friend, referral_code=code).status_code == 201
        friend = come_back(friend, worker_ran=worker_ran)
    assert ada.get("raffles/spring/referral/")["friends"] == 1


def test_the_link_to_a_deleted_member_ends_with_the_raffle():
    raffle = open_raffle()
    first, _ = entered()
    come_back(first)
    personal_data.forget_former_members()
    assert Entrant.objects.get().former_profile_id == first.pk
    close(raffle)
    personal_data.forget_former_members()
    assert Entrant.objects.get().former_profile_id is None
