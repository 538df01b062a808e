"""A queue that is sent again, or holds something odd, ends as a clean one would."""

import json

import pytest
from django.db import OperationalError
from redis.exceptions import ClusterDownError

from cmb.redis.shards import is_cluster
from matching.accounts.erasure import erase_account, finish_erasure
from matching.feed.deck import Deck
from matching.people.models import Profile
from matching.screening.models import Hold
from tests.matching.feed.test_swipes import codes, ration, send
from tests.people import crowd, ids

pytestmark = pytest.mark.usefixtures("town")

PASTED = "Your profile made me smile, and I would love to hear about your favourite walk in the city."


def likes(others, note):
    return {"swipes": [{"profile": one.id, "decision": "like", "note": note} for one in others]}


def fail(*_, **__):
    raise OperationalError("The database has gone.")


@pytest.mark.parametrize("failing", ["matching.feed.swipes.record", "matching.screening.notes.hold"])
def test_a_retry_after_an_outage_holds_the_same_notes(monkeypatch, failing):
    me, *others = crowd(6)
    with monkeypatch.context() as patched:
        patched.setattr(failing, fail)
        assert me.post("swipes/", likes(others, PASTED)).status_code == 503
    for _ in range(2):
        assert codes(me.post("swipes/", likes(others, PASTED)).json()) == [None] * 5
        assert list(Hold.objects.values_list("recipient", flat=True)) == [others[-1].pk]
    assert not Profile.objects.get(pk=me.pk).held


@pytest.mark.parametrize(
    ("sent", "read"), [("hi \ud83d", "hi \ufffd"), ("\ude00😀\ud83d", "\ufffd😀\ufffd"), (r"\ud83d", r"\ud83d")]
)
def test_half_an_emoji_fails_nothing(sent, read):
    me, other = crowd(2)
    reply = me.client.post("/api/v1/swipes/", json.dumps(likes([other], sent)), content_type="application/json")
    assert codes(reply.json()) == [None]
    assert other.get("likes/")["results"][0]["note"] == read


def test_a_null_character_in_the_cursor_loses_no_swipe():
    me, other = crowd(2)
    reply = send(me, (other, "like"), limit=2, cursor="a\0")
    assert (codes(reply), reply["page_error"]["code"]) == ([None], "invalid")


def test_the_last_page_below_the_ceiling_can_be_read_again(settings):
    settings.CARDS_CEILING, settings.FIRST_DAY_PERCENT = 5, 100
    me, *_ = crowd(12)
    first = send(me, limit=3)["page"]
    body = {"swipes": [{"profile": one, "decision": "pass"} for one in ids(first)], "limit": 3}
    lost, again = (me.post("swipes/", body | {"cursor": first["cursor"]}).json()["page"] for _ in range(2))
    assert len(ids(lost)) == 2
    assert ids(again) == ids(lost) == me.feed()
    me.see(ids(lost))
    assert me.get("feed/")["empty_reason"] == "allowance_spent"


@pytest.mark.parametrize("size", [1, 5])
def test_answers_do_not_count_towards_the_ceiling(settings, size):
    settings.LIKES_CEILING, settings.FIRST_DAY_PERCENT = 2, 100
    me, *others = crowd(6)
    for admirer in others[:2]:
        admirer.like(me)
    swipes = [(one, "like") for one in others]
    ends = [code for at in range(0, 5, size) for code in codes(send(me, *swipes[at : at + size]))]
    assert ends == [None] * 4 + ["ceiling_reached"]


def test_an_answer_stays_free_when_the_admirer_leaves():
    ration(1)
    me, admirer, other = crowd(3)
    admirer.like(me)
    me.like(admirer)
    erase_account(admirer.pk)
    finish_erasure(str(admirer.pk))
    assert codes(send(me, (other, "like"))) == [None]


def test_a_pass_after_a_refused_like_is_the_one_to_undo():
    ration(1)
    me, first, wanted, other = crowd(4)
    me.like(first)
    assert codes(send(me, (wanted, "like"), (other, "pass"), (wanted, "pass"))) == ["likes_spent", None, None]
    assert me.post("decisions/undo/", {}).json()["profile"]["id"] == wanted.id


def test_on_a_cluster_a_like_reaches_other_decks_when_the_likers_own_is_down(monkeypatch, redis):
    def refuse(_):
        raise ClusterDownError("Its primary is down.")

    liker, liked, *_ = crowd(6)
    liked.feed(1)
    monkeypatch.setattr(Deck, "sources_served", refuse)
    liker.like(liked)
    assert Deck(redis, liked.pk).contents().unserved == (0 if is_cluster(redis) else 4)
