"""Two people go from sign-up to leaving, over HTTP to `cmb serve` on its default settings."""

import httpx
import pytest

from benchmarks.servers import wait_until
from tests.journey.serving import serving
from tests.matching.people.pictures import picture

PASSWORD = "tulips in the rain"


class Phone:
    def __init__(self, service, email):
        self.service, self.email = service, email
        self.http = httpx.Client(base_url=f"{service.url}/api/v1/", trust_env=False, timeout=60)

    def call(self, method, path, status=200, **body):
        response = self.http.request(method, path, json=body if method in ("POST", "PUT", "PATCH") else None)
        assert response.status_code == status, response.text
        return response.json() if response.content else None

    def enter(self, operation, status=200, **body):
        session = self.call("POST", f"auth/{operation}/", status, **body)
        self.http.headers["Authorization"] = f"Bearer {session['token']}"
        self.id = session["me"]["id"]

    def read_mail(self):
        """Ask for an e-mail, and return its code and its link's ticket."""
        before = len(self.service.mails_to(self.email))
        self.call("POST", "auth/code/", 202, email=self.email)
        wait_until(lambda: len(self.service.mails_to(self.email)) > before, "the e-mail")
        return self.service.mails_to(self.email)[-1]

    def list(self, path):
        return self.call("GET", path)["results"]


@pytest.fixture
def service(tmp_path):
    with serving(tmp_path) as service:
        yield service


@pytest.mark.thorough
def test_two_people_meet_talk_and_one_leaves(service):
    ada, ben = Phone(service, "ada@example.com"), Phone(service, "ben@example.com")
    both = {"password": PASSWORD, "birth_date": "1994-03-09", "latitude": 40.73, "longitude": -73.99}

    # She types the code, and he taps the link.
    proof = ada.call("POST", "auth/verify/", email=ada.email, code=ada.read_mail()[0])
    ada.enter("sign-up", 201, ticket=proof["ticket"], name="Ada", gender="woman", seeks=["man"], **both)
    ben.enter("sign-up", 201, ticket=ben.read_mail()[1], name="Ben", gender="man", seeks=["woman"], **both)
    prompts = [{"question": "A perfect Sunday", "answer": "Bagels, then a film."}]
    ada.call("PATCH", "me/", bio="New in town.", prompts=prompts)
    photo = ada.http.post("me/photos/", files={"file": picture()}).json()

    [card] = ben.list("feed/")
    assert (card["id"], card["prompts"], card["photos"][0]["key"]) == (ada.id, prompts, photo["key"])
    assert httpx.get(card["photos"][0]["url"], trust_env=False).headers["Content-Type"] == "image/jpeg"
    assert ben.call("POST", "decisions/", profile=ada.id, decision="like", note="Which film?") == {"match": None}
    assert ben.list("feed/") == []
    assert [(like["id"], like["note"]) for like in ada.list("likes/")] == [(ben.id, "Which film?")]
    assert ada.call("GET", f"profiles/{ben.id}/")["name"] == "Ben"
    match = ada.call("POST", "decisions/", profile=ben.id, decision="like")["match"]["id"]
    assert "match" in [notification["kind"] for notification in ben.list("notifications/")]

    cursor = ben.call("GET", "changes/")["cursor"]
    ada.call("POST", f"matches/{match}/messages/", 201, text="Anything with a heist.", client_id="1")
    assert [change["message"]["text"] for change in ben.list(f"changes/?cursor={cursor}")] == ["Anything with a heist."]
    assert ben.call("GET", "unread/")["messages"] == 1
    ben.call("POST", f"matches/{match}/messages/", 201, text="Saturday?", client_id="1")
    assert [message["text"] for message in ada.list(f"matches/{match}/messages/")] == [
        "Saturday?",
        "Anything with a heist.",
        "Which film?",
    ]

    # He loses his phone, and takes the account back on a new one.
    lost, ben = ben, Phone(service, ben.email)
    ben.enter("reset-password", ticket=ben.read_mail()[1], password="seven small boats")
    lost.call("GET", "matches/", 401)
    ben.call("POST", "auth/sign-out/", 204)
    ben.call("GET", "matches/", 401)
    ben.enter("sign-in", email=ben.email, password="seven small boats")
    assert [one["profile"]["id"] for one in ben.list("matches/")] == [ada.id]

    assert [message["text"] for message in ada.call("GET", "account/export/")["messages"]] == ["Anything with a heist."]
    assert list(service.data.rglob("*.jpg"))
    ada.call("DELETE", "account/", 202)
    ada.call("GET", "me/", 401)
    ada.call("POST", "auth/sign-in/", 400, email=ada.email, password=PASSWORD)
    assert ben.list("matches/") == []
    ben.call("GET", f"profiles/{ada.id}/", 404)
    assert httpx.get(photo["url"], trust_env=False).status_code == 404
    wait_until(lambda: "unmatch" in [change["type"] for change in ben.list(f"changes/?cursor={cursor}")], "the unmatch")
    wait_until(lambda: not list(service.data.rglob("*.jpg")), "her photo's files to go")
