"""A member cannot tell from a reply whether someone has blocked them, been banned or deleted their account."""

import pytest

from cmb.queue.worker import run_until_empty
from matching.accounts.erasure import erase_account
from matching.safety import sanctions
from tests.matching.chat.talking import say
from tests.people import crowd

pytestmark = pytest.mark.usefixtures("town")

UNKNOWN = "0" * 24
WAYS = {
    "block": lambda ann, bo: bo.block(ann),
    "ban": lambda ann, bo: sanctions.ban(bo.pk, by=None),
    "deletion under way": lambda ann, bo: erase_account(bo.pk),
    "deletion": lambda ann, bo: (erase_account(bo.pk), run_until_empty()),
}


def replies_after(way, past):
    ann, bo = crowd(2)
    match = mine = his = UNKNOWN
    if past == "passed":
        ann.decide(bo, "pass")
    if past in ("she liked", "matched"):
        ann.like(bo)
    if past in ("he liked", "matched") and (made := bo.like(ann)):
        match = made["id"]
        mine, his = say(ann, match)["id"], say(bo, match)["id"]
    WAYS[way](ann, bo)
    about = {"profile": bo.id}
    requests = [
        *(("post", "reports/", {**about, "reason": "scam", "message": one}) for one in (mine, his, UNKNOWN)),
        *(("get", path) for path in (f"profiles/{bo.id}/", f"matches/{match}/", f"matches/{match}/messages/")),
        ("post", f"matches/{match}/messages/", {"text": "Hello?", "client_id": "again"}),
        ("post", "seen/", {"profiles": [bo.id]}),
        ("post", "decisions/undo/"),
        *(("post", "decisions/", {**about, "decision": one}) for one in ("pass", "like")),
        ("delete", f"matches/{match}/"),
        ("post", "blocks/", about),
        ("delete", f"blocks/{bo.id}/"),
    ]
    replies = [ann.request(*request) for request in requests]
    export = ann.get("account/export/")
    named = {one["profile"] for one in export["decisions"] + export["matches"] + export["safety"]["reports"]}
    assert named <= {bo.id}
    told = [(reply.status_code, reply.json()["error"] if reply.status_code >= 400 else None) for reply in replies]
    return told, [one["decision"] for one in export["decisions"]]


@pytest.mark.thorough
@pytest.mark.parametrize("past", ["nothing", "passed", "she liked", "he liked", "matched"])
def test_the_replies_are_the_same_however_he_went(past):
    found = {way: replies_after(way, past) for way in WAYS}
    assert found == dict.fromkeys(WAYS, found["block"])
