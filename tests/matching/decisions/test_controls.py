"""Incognito, sent likes, second looks, likes that name something, and cards read by id."""

from datetime import timedelta

import pytest
from django.db.models import F

from matching.decisions import second_look
from matching.decisions.models import Decision
from matching.feed.models import FeedSettings
from matching.people.models import Plan, Profile
from tests.people import crowd, ids, matched_pair, person

pytestmark = pytest.mark.usefixtures("town")
PROMPT = {"question": "A perfect Sunday", "answer": "A film."}
KEY = "0123456789abcdef01234567"


def opens(viewer, other):
    return viewer.request("get", f"profiles/{other.id}/").status_code == 200


def withdraw(liker, liked):
    return liker.request("delete", f"likes/sent/{liked.id}/")


def look_again(member, **body):
    assert member.post("decisions/look-again/", body).status_code == 204


def age_decisions(hours):
    Decision.objects.update(at=F("at") - timedelta(hours=hours))


def default_plan(**terms):
    Plan.objects.create(key="free", name="Free", is_default=True, **terms)


@pytest.mark.parametrize("sees_likes", [True, False])
def test_incognito_shows_me_only_to_those_i_like(sees_likes):
    default_plan(sees_likes=sees_likes)
    me, liked, stranger = crowd(3)
    assert me.id in stranger.feed()
    assert me.change(incognito=True)["incognito"] is True
    assert me.id not in liked.feed()
    assert set(me.feed()) == {liked.id, stranger.id}
    me.like(liked)
    assert me.id in liked.feed()
    assert liked.like(me)
    assert me.id not in stranger.feed()
    assert not opens(stranger, me)
    assert stranger.decide(me, "like").status_code == 404
    me.change(incognito=False)
    assert me.id in stranger.feed()


def test_sent_likes_are_paged_and_do_not_tell_who_passed():
    me, silent, passer, partner = crowd(4)
    for one in (silent, passer, partner):
        me.like(one, note=f"To {one.id}")
    partner.like(me)
    before = me.get("likes/sent/")
    passer.decide(me, "pass")
    assert me.get("likes/sent/") == before
    first = me.get("likes/sent/?limit=1")
    second = me.get(first["next"])
    assert (ids(first), ids(second), second["next"]) == ([passer.id], [silent.id], None)
    assert second["results"][0]["note"] == f"To {silent.id}"


def test_a_liked_card_keeps_the_distance_of_the_like():
    me, liked = person(), person(km_north=10)
    me.like(liked)
    km = me.get(f"profiles/{liked.id}/")["distance_km"]
    liked.change(latitude=10, longitude=10)
    assert me.get(f"profiles/{liked.id}/")["distance_km"] == me.get("likes/sent/")["results"][0]["distance_km"] == km


def test_a_withdrawn_like_leaves_no_trace_and_makes_no_match():
    me, other = crowd(2)
    me.like(other, note="Hello")
    assert [withdraw(me, other).status_code for _ in range(2)] == [204, 204]
    assert ids(me.get("likes/sent/")) == ids(other.get("likes/")) == []
    assert other.get("changes/")["results"] == other.get("notifications/")["results"] == []
    assert other.like(me) is None
    assert me.get("account/export/")["decisions"][0]["decision"] == "withdrawn"


def test_a_withdrawn_like_cannot_be_sent_again():
    me, other = crowd(2)
    me.like(other)
    withdraw(me, other)
    assert me.post("decisions/undo/", {}).status_code == 404
    age_decisions(48)
    look_again(me)
    assert me.feed() == []
    assert me.decide(other, "like").status_code == 409


@pytest.mark.parametrize("limit", ["allowance", "ceiling"])
def test_a_withdrawn_like_stays_spent(settings, limit):
    if limit == "allowance":
        FeedSettings.objects.create(pk=1, daily_likes=1)
    else:
        settings.LIKES_CEILING = 1
    me, first, second = crowd(3)
    me.like(first)
    withdraw(me, first)
    assert me.decide(second, "like").status_code == 429


def test_withdrawing_does_not_give_away_a_withheld_like():
    default_plan(sees_likes=False)
    me, other = person(), person(km_north=5)
    me.like(other)
    withdraw(me, other)
    me.change(latitude=40.5, longitude=-74)
    assert other.get(f"profiles/{me.id}/")["distance_km"] > 20


def test_a_like_that_has_matched_is_not_withdrawn():
    me, other, _ = matched_pair()
    assert withdraw(me, other).status_code == 409
    other.block(me)
    assert withdraw(me, other).status_code == 204
    assert not Decision.objects.filter(withdrawn=True).exists()


def test_looking_again_brings_back_those_skipped_or_passed(monkeypatch):
    monkeypatch.setattr(second_look, "REOPENED_AT_ONCE", 1)
    me, skipped, passed, liked, blocked = crowd(5)
    me.see([skipped.id, blocked.id])
    me.decide(passed, "pass")
    me.like(liked)
    me.block(blocked)
    assert me.feed() == []
    look_again(me, decisions=["seen"])
    assert me.feed() == [skipped.id]
    look_again(me)
    assert me.feed() == [skipped.id, passed.id]
    me.see([skipped.id])
    me.like(passed)
    assert me.feed() == []


def test_looking_again_brings_back_a_like_that_i_passed():
    me, admirer = crowd(2)
    admirer.like(me)
    me.decide(admirer, "pass")
    look_again(me)
    assert ids(me.get("likes/")) == me.feed() == [admirer.id]
    assert me.like(admirer)


def test_looking_again_is_no_way_round_a_plan():
    default_plan(undo=False, daily_cards=2)
    me, skipped, passed = crowd(3)
    me.see([skipped.id])
    me.decide(passed, "pass")
    look_again(me)
    assert me.get("feed/")["empty_reason"] == "allowance_spent"
    assert not opens(me, passed)
    age_decisions(49)
    look_again(me)
    assert me.feed() == [skipped.id, passed.id]


@pytest.mark.parametrize("path", ["decisions/", "swipes/"])
def test_a_like_names_a_photo_or_a_prompt(path):
    me, by_photo, by_prompt = person(prompts=[PROMPT]), *crowd(2)
    Profile.objects.filter(pk=me.pk).update(photo_keys=KEY)
    for liker, named in ((by_photo, {"photo": KEY}), (by_prompt, {"prompt": PROMPT["question"]})):
        like = {"profile": me.id, "decision": "like", **named}
        assert liker.post(path, like if path == "decisions/" else {"swipes": [like]}).status_code == 200

    def named_in(likes):
        return [(like["liked_photo"] and like["liked_photo"]["key"], like["liked_prompt"]) for like in likes]

    assert named_in(me.get("likes/")["results"]) == [(None, PROMPT), (KEY, None)]
    assert named_in(change["like"] for change in me.get("changes/")["results"]) == [(KEY, None), (None, PROMPT)]
    assert named_in(by_photo.get("likes/sent/")["results"]) == [(KEY, None)]
    me.change(prompts=[])
    assert named_in(me.get("likes/")["results"]) == [(None, None), (KEY, None)]


def test_what_a_like_names_is_no_way_to_send_text():
    me, other = crowd(2)
    assert other.decide(me, "like", photo=KEY, prompt="Both").status_code == 400
    other.like(me, prompt="Write to me elsewhere")
    assert "elsewhere" not in str([me.get(path) for path in ("likes/", "changes/", "account/export/")])


def test_a_card_stays_readable_for_a_day_after_it_is_seen():
    me, seen, liked, passed = crowd(4)
    far = person(km_north=500)
    me.see([seen.id, far.id])
    me.like(liked)
    me.decide(passed, "pass")
    age_decisions(23)
    assert [opens(me, one) for one in (seen, liked, passed, far)] == [True, True, False, False]
    age_decisions(2)
    me.see([seen.id])
    assert [opens(me, one) for one in (seen, liked)] == [False, True]
