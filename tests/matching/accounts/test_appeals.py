import re
from datetime import timedelta

import pytest
from django.utils import timezone

from cmb.queue.worker import run_until_empty
from matching.accounts.erasure import erase_account, export_account
from matching.accounts.passwords import hash_new
from matching.safety import appeals, sanctions
from matching.safety.models import Appeal
from tests.people import person

EMAIL, PASSWORD = "ada@example.com", "tulips in the rain"


@pytest.fixture
def member(town):
    return person(email=EMAIL, password_hash=hash_new(PASSWORD, email=EMAIL, name="Ada"))


@pytest.fixture
def post(client):
    return lambda path, **body: client.post(f"/api/v1/auth/{path}/", body, "application/json")


@pytest.fixture
def refusal(post):
    return lambda: post("sign-in", email=EMAIL, password=PASSWORD).json()["error"]["details"]


def test_the_member_is_told_their_message_and_never_the_note_for_staff(member, refusal, mailoutbox):
    until = timezone.now() + timedelta(days=2)
    sanctions.suspend(member.pk, until=until, by=None, reason="Bo complained.", message="You asked for money & more.")
    run_until_empty()
    (mail,) = mailoutbox
    assert (mail.to, "suspended" in mail.subject, "money & more" in mail.body) == ([EMAIL], True, True)
    assert (refusal()["reason"], refusal()["until"][:10]) == ("You asked for money & more.", str(until.date()))
    assert "Bo complained" not in f"{mail.body} {refusal()} {export_account(member.pk)}"


@pytest.mark.parametrize("granted", [True, False])
def test_one_appeal_is_answered(member, post, refusal, mailoutbox, granted):
    sanctions.ban(member.pk, by=None)
    token = refusal()["appeal_token"]
    replies = [post("appeal", appeal_token=token, text=text).status_code for text in ("Not me", "Not me", "Again")]
    assert (replies, refusal()["appeal"]) == ([202, 202, 409], "waiting")
    appeals.answer(Appeal.objects.get(), granted=granted, text="We looked.", by=None)
    run_until_empty()
    assert ["We looked." in mail.body for mail in mailoutbox] == [True]
    if granted:
        assert post("sign-in", email=EMAIL, password=PASSWORD).status_code == 200
    else:
        assert (refusal()["appeal"], refusal()["answer"]) == ("refused", "We looked.")


def test_a_token_is_for_one_sanction(member, post, refusal):
    sanctions.suspend(member.pk, until=timezone.now() + timedelta(days=2), by=None)
    old = refusal()["appeal_token"]
    sanctions.ban(member.pk, by=None)
    for token in (old, member.id, f"{member.id}.é"):
        assert post("appeal", appeal_token=token, text="Hello").json()["error"]["code"] == "bad_appeal_token"


def test_the_link_in_the_mail_takes_an_appeal_which_erasure_removes(member, client, mailoutbox):
    sanctions.ban(member.pk, by=None, message="Spam <b>")
    run_until_empty()
    link = re.search(r"/appeal/\S+", mailoutbox[0].body)[0]
    assert "Spam &lt;b&gt;" in client.get(link).text
    assert "We have your appeal" in client.post(link, {"text": "Not me"}, follow=True).text
    erase_account(member.pk)
    run_until_empty()
    assert (client.get(link).status_code, Appeal.objects.count()) == (400, 0)
