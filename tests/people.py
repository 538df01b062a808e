"""Invented members for tests, each with a signed-in API client."""

from datetime import UTC, date, datetime

from rest_framework.test import APIClient

from matching.people import tokens
from matching.people.preferences import GENDERS, gender_bits
from matching.people.services import create_profile


class Person:
    def __init__(self, profile):
        self.profile, self.pk, self.id = profile, profile.pk, profile.public_id
        self.token = tokens.issue(profile.pk)
        self.client = APIClient(headers={"Authorization": f"Bearer {self.token}"})

    def request(self, method, path, body=None):
        return getattr(self.client, method)(path if path.startswith("http") else f"/api/v1/{path}", body)

    def get(self, path):
        response = self.request("get", path)
        assert response.status_code == 200, response.content
        return response.json()

    def post(self, path, body=None):
        return self.request("post", path, body)

    def change(self, **fields):
        response = self.request("patch", "me/", fields)
        assert response.status_code == 200, response.content
        return response.json()

    def feed(self, limit=100):
        return ids(self.get(f"feed/?limit={limit}"))

    def see(self, public_ids):
        assert self.post("seen/", {"profiles": list(public_ids)}).status_code == 204

    def decide(self, other, decision, **more):
        return self.post("decisions/", {"profile": other.id, "decision": decision, **more})

    def like(self, other, **more):
        response = self.decide(other, "like", **more)
        assert response.status_code == 200, response.content
        return response.json()["match"]

    def block(self, other):
        assert self.post("blocks/", {"profile": other.id}).status_code == 201


def ids(page):
    return [card["id"] for card in page["results"]]


def person(gender="woman", seeks=("woman", "man", "nonbinary"), *, age=30, km_north=0, **fields):
    """By default everyone suits everyone."""
    defaults = {
        "name": "Invented",
        "birth_date": date(datetime.now(UTC).year - age, 1, 1),
        "latitude": 40.7 + km_north / 111.195,
        "longitude": -74.0,
    }
    return Person(create_profile(gender=GENDERS[gender], seeks=gender_bits(seeks), **(defaults | fields)))


def crowd(count, **fields):
    return [person(**fields) for _ in range(count)]


def matched_pair():
    """Two members and the id of their match."""
    one, other = crowd(2)
    one.like(other)
    return one, other, other.like(one)["id"]
