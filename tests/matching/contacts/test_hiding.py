"""Hiding from phone numbers and addresses."""

import pytest

from matching.accounts.erasure import erase_account, finish_erasure
from matching.contacts import hiding
from matching.contacts.models import HiddenFrom
from matching.people import identities
from matching.people.services import update_profile
from tests.people import ids, person

pytestmark = pytest.mark.usefixtures("town")
EX = "ex.partner@gmail.com"


def hide(member, *contacts, **more):
    response = member.post("hidden-from/", {"contacts": contacts, **more})
    assert response.status_code == 200, response.content
    return response.json()


def sees(viewer, other):
    status = viewer.request("get", f"profiles/{other.id}/").status_code
    assert (status == 200) == (other.id in viewer.feed())
    return status == 200


@pytest.mark.parametrize("written", [EX, " Ex.Partner@GMAIL.com ", "expartner+dates@googlemail.com"])
def test_an_address_however_it_is_written(written):
    me, ex, stranger = person(), person(email=EX), person()
    assert sees(ex, me)
    hide(me, written)
    assert not sees(ex, me)
    assert ex.decide(me, "like").status_code == 404
    assert sees(stranger, me)


@pytest.mark.parametrize("written", ["+442079460123", "020 7946 0123", "\u202a+44 (0)20 7946-0123\u202c"])
def test_a_number_that_is_verified_later(written):
    me, ex = person(country="GB"), person()
    hide(me, written)
    assert sees(ex, me)
    identities.remember(ex.pk, [identities.phone_identity("+442079460123")])
    assert not sees(ex, me)


def test_someone_who_joins_later_and_changes_address():
    me = person()
    hide(me, EX)
    ex = person(email=EX)
    assert not sees(ex, me)
    update_profile(ex.pk, email="new@example.com")
    assert not sees(ex, me)


def test_nothing_tells_the_member_whose_address_it_is():
    me, stranger, admirer, liked, partner = person(), *(person(email=f"{name}@example.com") for name in "abcd")
    for one in (admirer, partner):
        one.like(me)
    for one in (liked, partner):
        me.like(one)

    def known():
        paths = ("feed/", "likes/", "likes/sent/", "matches/", "unread/", f"profiles/{stranger.id}/")
        return [me.get(path) for path in paths]

    before = known()
    assert hide(me, *(f"{name}@example.com" for name in "abcde")) == {"total": 5, "skipped": []}
    assert known() == before
    assert me.like(stranger) is None
    assert ids(me.get("likes/sent/")) == [stranger.id, liked.id]
    assert len(partner.get("matches/")["results"]) == 1


@pytest.mark.parametrize("liked_first", [True, False])
def test_my_like_does_not_reach_them(liked_first):
    me, ex = person(), person(email=EX)
    if liked_first:
        me.like(ex)
    hide(me, EX)
    me.like(ex)
    assert (ex.get("likes/")["count"], ex.get("unread/")["likes"], ex.get("changes/")["results"]) == (0, 0, [])
    assert liked_first or ex.get("notifications/")["results"] == []
    assert not sees(ex, me)
    assert ex.decide(me, "like").status_code == 404


def test_entries_are_listed_by_hint_and_removed():
    me, ex, other = person(), person(email=EX), person()
    hide(me, EX)
    assert hide(me, EX, "+1 212 555 0123")["total"] == 2
    number, address = me.get("hidden-from/")["results"]
    assert (number["hint"], address["hint"]) == ("…0123", "ex…@gmail.com")
    assert "partner" not in str(list(HiddenFrom.objects.values()))
    other.request("delete", f"hidden-from/{address['id']}/")
    assert not sees(ex, me)
    assert me.request("delete", f"hidden-from/{address['id']}/").status_code == 204
    assert sees(ex, me)
    assert me.request("delete", "hidden-from/").status_code == 204
    assert me.get("hidden-from/")["results"] == []


@pytest.mark.parametrize("bad", ["253-0000", "Alex", "alex@", "Alex <alex@example.com>", ""])
def test_an_entry_that_names_nobody_is_never_dropped_unsaid(bad):
    me = person(country="US")
    refusal = me.post("hidden-from/", {"contacts": [EX, bad]})
    assert refusal.status_code == 400
    assert repr(bad) in refusal.text
    assert not HiddenFrom.objects.exists()
    assert hide(me, EX, bad, skip_unreadable=True) == {"total": 1, "skipped": [bad]}


def test_a_full_list_takes_no_more(monkeypatch):
    monkeypatch.setattr(hiding, "MOST_ENTRIES", 2)
    me = person()
    hide(me, EX)
    assert me.post("hidden-from/", {"contacts": ["a@example.com", "b@example.com"]}).status_code == 400
    assert HiddenFrom.objects.count() == 1


def test_the_list_is_exported_and_erased():
    me = person()
    hide(me, EX)
    assert [entry["hint"] for entry in me.get("account/export/")["hidden_from"]] == ["ex…@gmail.com"]
    erase_account(me.pk)
    finish_erasure(str(me.pk))
    assert not HiddenFrom.objects.exists()
