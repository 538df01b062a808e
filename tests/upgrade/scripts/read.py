"""Run by both versions: what members and programs can read, by public names alone."""

import hashlib
import json
import os
from pathlib import Path

from django.test import Client

from cmb.redis.client import get_client
from crdt import get_store

OWN = [
    "me/", "account/", "contacts/", "blocks/", "likes/", "matches/", "conversations/", "unread/", "changes/",
    "notifications/", "notifications/settings/", "raffles/", "raffles/concert-tickets/",
]  # fmt: skip
PUBLIC = ["/raffles/concert-tickets/record.json", "/raffles/concert-tickets/manifest.txt"]


def get(client, path):
    reply = client.get(path)
    assert reply.status_code == 200, (path, reply.status_code)
    return reply


def fingerprint(reply):
    return hashlib.sha256(reply.getvalue()).hexdigest()


def everyone_in_feed(client):
    """Sorted, since the order is no promise."""
    people, path = [], "/api/v1/feed/"
    while path:
        page = get(client, path).json()
        people += [card["id"] for card in page["results"]]
        path = page["results"] and page["next"]
    return sorted(people)


def answers_to(token):
    client = Client(headers={"Host": "localhost", "Authorization": f"Bearer {token}"})
    answers = {path: get(client, f"/api/v1/{path}").json() for path in OWN}
    for match in answers["matches/"]["results"]:
        path = f"matches/{match['id']}/messages/"
        answers[path] = get(client, f"/api/v1/{path}").json()
    answers["photos"] = [fingerprint(get(client, photo["url"])) for photo in answers["me/"]["photos"]]
    answers["feed"] = everyone_in_feed(client)
    return answers


def vectors_in(key):
    return {person.decode(): vector.hex() for person, vector in redis.hgetall(key).items()}


redis = get_client()
facts = json.loads(Path(os.environ["FACTS"]).read_text())
read = {
    "members": [answers_to(token) for token in facts["tokens"]],
    "draw": [fingerprint(get(Client(headers={"Host": "localhost"}), path)) for path in PUBLIC],
    "lists": {key.decode(): repr(redis.zrange(key, 0, -1, withscores=True)) for key in redis.keys("rec:{*")},
    "vectors": {key.decode(): vectors_in(key) for key in redis.keys("vectors:{*")},
    "sets": [[record.member.decode(), record.score] for record in get_store().select(["own"])[0]],
}
Path(os.environ["RESULT"]).write_text(json.dumps(read))
