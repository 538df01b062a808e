"""Someone without a token, going through the account operations as an app would."""

import re

from django.core import mail
from rest_framework.test import APIClient

from cmb.queue.worker import run_until_empty

EMAIL = "ada@example.com"
PASSWORD = "tulips in the rain"
DETAILS = {
    "name": "Ada",
    "gender": "woman",
    "birth_date": "1994-03-09",
    "seeks": ["woman", "man"],
    "latitude": 40.7,
    "longitude": -74.0,
}


def post(operation, **body):
    return APIClient().post(f"/api/v1/auth/{operation}/", body)


def call(token, method, path, body=None):
    return getattr(APIClient(headers={"Authorization": f"Bearer {token}"}), method)(f"/api/v1/{path}", body)


def works(token):
    statuses = {call(token, "get", path).status_code for path in ("me/", "feed/")}
    assert statuses in ({200}, {401})
    return statuses == {200}


def refusal(response):
    return response.status_code, response.json()["error"]["code"]


def mailed(email=EMAIL):
    """Ask for a code, and return the e-mail's code and its link's ticket."""
    run_until_empty(["mail"])
    assert post("code", email=email).status_code == 202
    run_until_empty(["mail"])
    message = mail.outbox[-1]
    assert message.to == [email.lower()]
    return re.search(r"Code: (\d+)", message.body)[1], re.search(r"#ticket=(\S+)", message.body)[1]


def ticket(email=EMAIL):
    return mailed(email)[1]


def try_sign_up(email=EMAIL, **changes):
    return post("sign-up", **{"ticket": ticket(email), "password": PASSWORD, **DETAILS, **changes})


def sign_up(email=EMAIL, **changes):
    response = try_sign_up(email, **changes)
    assert response.status_code == 201, response.content
    return response.json()["token"]


def sign_in(email=EMAIL, password=PASSWORD, **more):
    return post("sign-in", email=email, password=password, **more)
