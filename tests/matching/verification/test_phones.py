import base64
import re
from urllib.parse import parse_qsl

import pytest
import time_machine
from django.utils import timezone

from cmb.queue.worker import run_until_empty
from matching.accounts.erasure import erase_account
from matching.safety import sanctions
from matching.verification import phone_codes, phones, sms
from matching.verification.models import PhoneCode
from tests.people import crowd, person
from tests.receiver import Receiver

pytestmark = pytest.mark.usefixtures("town")
NUMBER = "+12125550123"


def ask(member, number=NUMBER):
    return member.post("verification/phone/code/", {"phone": number})


def verify(member, number=NUMBER):
    assert ask(member, number).status_code == 202
    return member.post("verification/phone/", {"code": phone_codes.code_of(PhoneCode.objects.get(profile=member.pk))})


def error(response):
    return response.json()["error"]["code"]


def test_a_double_tap_sends_one_code_which_verifies_until_it_expires(capsys):
    member = person()
    for _ in range(2):
        assert ask(member, "(212) 555-0123").json() == {"phone": NUMBER}
        run_until_empty(["sms"])
    (code,) = re.findall(r"SMS to \+12125550123: (\d{6})", capsys.readouterr().out)
    with time_machine.travel(timezone.now() + phone_codes.LIFETIME):
        assert error(member.post("verification/phone/", {"code": code})) == "bad_code"
    for _ in range(2):
        assert member.post("verification/phone/", {"code": code}).json()["phone"]["hint"] == "…0123"


def test_what_would_cost_money_or_guess_a_code_is_refused(settings):
    member, other = crowd(2)
    for number in ("+18765550123", "+19005550123", "+447400123456"):  # Jamaica, premium rate, Britain.
        assert error(ask(member, number)) == "phone_refused"
    assert error(ask(member, "555-0123")) == "invalid"
    assert [ask(member, f"+1212555010{n}").status_code for n in range(6)] == [202] * 5 + [429]
    assert [member.post("verification/phone/", {"code": "x"}).status_code for _ in range(6)] == [400] * 5 + [429]
    settings.SMS_PER_DAY = 5
    assert ask(other).status_code == 429


def test_a_number_has_one_account_until_staff_release_it(admin_client):
    first, second = crowd(2)
    verify(first)
    assert error(verify(second)) == "phone_taken"
    page = "/admin/verification/phonenumber/?q=%2B12125550123"
    assert "…0123" in admin_client.get(page).text
    admin_client.post(page, {"action": "release", "_selected_action": first.pk})
    sanctions.ban(first.pk, by=None)
    assert verify(second).status_code == 200


@pytest.mark.parametrize("deleted", [False, True])
def test_a_ban_follows_the_number(deleted):
    first, second = crowd(2)
    verify(first)
    sanctions.ban(first.pk, by=None)
    if deleted:
        erase_account(first.pk)
    assert error(verify(second)) == "banned"
    assert second.request("get", "me/").status_code == 401


def test_a_block_follows_the_number():
    blocker, first, second = crowd(3)
    verify(first)
    blocker.block(first)
    erase_account(first.pk)
    assert second.feed() == [blocker.id]
    assert verify(second).status_code == 200
    assert second.feed() == blocker.feed() == []


def test_staff_may_require_a_number(admin_client):
    old = person()
    page, form = "/admin/verification/verificationsettings/1/change/", {"phone_required_of": "new"}
    admin_client.post(page, form | {"confirmed": admin_client.post(page, form).context["terms"]})
    new = person()
    assert (old.feed(), new.get("feed/")["empty_reason"]) == ([], "phone_required")
    assert error(new.decide(old, "like")) == "phone_required"
    verify(new)
    assert (old.feed(), new.feed()) == ([new.id], [old.id])
    phones.require_of("everyone")
    assert (new.feed(), old.get("verification/")["phone"]["required"]) == ([], True)
    phones.require_of("nobody")
    assert new.feed() == [old.id]


def test_twilio(settings, caplog):
    with Receiver.running() as twilio:
        settings.SMS_SENDER = "twilio"
        settings.TWILIO = {"url": twilio.url, "account_sid": "AC1", "auth_token": "invented", "from": "+12125550100"}
        twilio.status = 201
        sms.send(NUMBER, "1 & 2")
        ((headers, body),) = twilio.received
        assert headers["Authorization"] == f"Basic {base64.b64encode(b'AC1:invented').decode()}"
        assert dict(parse_qsl(body.decode())) == {"To": NUMBER, "From": "+12125550100", "Body": "1 & 2"}
        twilio.status, twilio.reply = 400, f'{{"code": 21211, "message": "{NUMBER} is invalid"}}'.encode()
        sms.send(NUMBER, "Dropped")
        assert ("21211" in caplog.text, NUMBER in caplog.text) == (True, False)
        twilio.status = 429
        with pytest.raises(sms.SendingError):
            sms.send(NUMBER, "Retried")
