import re
from smtplib import SMTPException

import httpx
import pytest

from cmb import mail
from cmb.queue.worker import run_until_empty
from matching.people.models import Profile
from matching.safety import sanctions
from tests.matching.accounts.visitor import DETAILS, EMAIL, PASSWORD, post

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("town")]


def newest(smtp):
    run_until_empty(["mail"])
    return httpx.get(f"{smtp.url}/message/latest").raise_for_status().json()


def test_a_code_and_a_ban_arrive_with_links_that_work(smtp, client):
    post("code", email=EMAIL)
    message = newest(smtp)
    assert ([one["Address"] for one in message["To"]], message["Username"]) == ([EMAIL], "app")
    ticket = re.search(r"#ticket=(\S+)", message["Text"])[1]
    assert post("sign-up", ticket=ticket, password=PASSWORD, **DETAILS).status_code == 201

    reason = f"Você pediu dinheiro 💸\n.\n{'A long line. ' * 100}The end."
    sanctions.ban(Profile.objects.get().pk, by=None, message=reason)
    text = newest(smtp)["Text"].replace("\r\n", "\n")
    assert reason in text
    assert "Você pediu" in client.get(re.search(r"/appeal/\S+", text)[0]).text


def test_a_wrong_password_is_a_failure_to_retry(smtp, configure):
    configure("MAILERS", CMB_SMTP_PASSWORD="wrong")
    with pytest.raises(SMTPException, match="535"):
        mail.send("Hello", "Hello", EMAIL)
    assert httpx.get(f"{smtp.url}/messages").json()["total"] == 0
