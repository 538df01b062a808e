"""Requests that land in the middle of a read, or between two pages."""

import pytest

from matching.feed import swipes
from matching.feed.deck import Deck
from matching.feed.models import FeedSettings
from matching.feed.retirement import retire
from matching.staff import blending
from tests.matching.feed.test_feed import public, recommend
from tests.people import crowd, ids, person

pytestmark = pytest.mark.usefixtures("town")


def rest(viewer, link):
    shown = []
    while link:
        page = viewer.get(link)
        shown, link = shown + ids(page), page["next"]
    return shown


def test_edit_right_after_the_deal_leaves_the_page_whole(monkeypatch):
    viewer, *others = crowd(11)
    append = Deck.append

    def append_then_edit(*args, **kwargs):
        append(*args, **kwargs)
        monkeypatch.setattr(Deck, "append", append)
        viewer.change(bio="Edited")

    monkeypatch.setattr(Deck, "append", append_then_edit)
    assert sorted(viewer.feed()) == sorted(public(others))


@pytest.mark.parametrize("meanwhile", ["read", "like"])
def test_cursor_does_not_repeat_someone_who_paused_and_came_back(meanwhile):
    viewer, *others = crowd(8)
    first = viewer.get("feed/?limit=3")
    pauser = next(one for one in others if one.id == ids(first)[0])
    pauser.change(paused=True)
    if meanwhile == "read":
        assert pauser.id not in viewer.feed(3)
    else:
        assert viewer.decide(pauser, "like").status_code == 404
    pauser.change(paused=False)
    assert sorted(ids(first) + rest(viewer, first["next"])) == sorted(public(others))
    assert viewer.feed(1) == [pauser.id]


def test_cursor_does_not_repeat_cards_that_are_being_reported(monkeypatch):
    viewer, *others = crowd(6)
    first, later, record = viewer.get("feed/?limit=3"), [], swipes.record

    def read_then_record(*args, **options):
        later.extend(rest(viewer, first["next"]))
        return record(*args, **options)

    monkeypatch.setattr(swipes, "record", read_then_record)
    viewer.see(ids(first))
    assert sorted(ids(first) + later) == sorted(public(others))


def test_cards_that_keep_a_place_use_no_allowance():
    FeedSettings.objects.create(pk=1, daily_cards=2)
    viewer, *others = crowd(5)
    first = viewer.feed()
    for one in others:
        one.change(paused=one.id in first)
    assert sorted(viewer.feed()) == sorted(set(public(others)) - set(first))


@pytest.mark.parametrize("drop", [retire, lambda model: blending.change_blend({model.pk: {"weight": 0}})])
def test_model_that_leaves_the_blend_leaves_cursors_at_once(drop):
    viewer, near, far = person(), crowd(3), crowd(12, km_north=20)
    model = recommend(viewer, far)
    first = viewer.get("feed/?limit=2")
    drop(model)
    later = rest(viewer, first["next"])
    assert sorted(later[:3]) == sorted(public(near))
    assert sorted(later[3:]) == sorted(public(far[2:]))


def test_cursor_used_again_over_a_retired_models_cards_has_expired():
    viewer, far = person(), crowd(6, km_north=20)
    model = recommend(viewer, far)
    link = viewer.get("feed/?limit=2")["next"]
    viewer.get(link)
    retire(model)
    assert viewer.request("get", link).status_code == 410


def test_blocked_person_does_not_change_the_reason_for_an_empty_feed():
    viewer, other = crowd(2)
    other.block(viewer)
    assert viewer.get("feed/")["empty_reason"] == "nobody_nearby"


def test_admirers_without_a_lead_come_last_of_all():
    FeedSettings.objects.create(pk=1, admirer_weight=0)
    viewer, admirer, stranger = person(), person(), person(km_north=20)
    admirer.like(viewer)
    recommend(viewer, [admirer])
    assert viewer.feed() == public([stranger, admirer])
