from functools import partial

import pytest
from django.forms.models import model_to_dict

from cmb.queue.worker import run_until_empty
from matching.feed.blend import feed_settings, open_model, replace_lists
from matching.feed.recommendations import Recommendations
from matching.people.models import Profile
from tests.admin_forms import confirmed
from tests.people import crowd, matched_pair, person

pytestmark = pytest.mark.usefixtures("town")


def found(client, path, text):
    return list(client.get(f"/admin/{path}/", {"q": text}).context["cl"].result_list)


def test_editing_a_profile_reaches_the_feed(admin_client):
    viewer, far = person(), person(km_north=500)
    assert viewer.feed() == []
    form = model_to_dict(far.profile) | {"latitude": 40.70123}
    assert admin_client.post(f"/admin/people/profile/{far.pk}/change/", form).status_code == 302
    assert viewer.feed() == [far.id]
    assert Profile.objects.get(pk=far.pk).latitude == pytest.approx(40.7)


def test_nobody_can_delete_a_profile(admin_client):
    assert admin_client.post(f"/admin/people/profile/{person().pk}/delete/", {"post": "yes"}).status_code == 403


def test_weights_reorder_a_deck_that_is_already_dealt(admin_client):
    viewer, first, second = crowd(3)
    one, other = open_model("one"), open_model("other")
    replace_lists(one.pk, [(viewer.pk, [first.pk])])
    replace_lists(other.pk, [(viewer.pk, [second.pk])])
    assert viewer.feed() == [first.id, second.id]
    admin_client.post(f"/admin/feed/recommender/{other.pk}/change/", {"weight": 5, "trial_weight": 1})
    assert viewer.feed() == [second.id, first.id]


def test_retiring_asks_first_then_frees_the_lists(admin_client, redis):
    viewer, other = crowd(2)
    model = open_model("old")
    replace_lists(model.pk, [(viewer.pk, [other.pk])])
    form = {"action": "retire_models", "_selected_action": model.pk}
    for post, left in ((admin_client.post, 1), (partial(confirmed, admin_client), 0)):
        post("/admin/feed/recommender/", form)
        run_until_empty()
        assert len(Recommendations(redis, model.pk).read(viewer.pk)) == left


def test_feed_settings_take_effect(admin_client):
    viewer, *_ = crowd(4)
    page = admin_client.get("/admin/feed/feedsettings/").url
    admin_client.post(page, {"admirer_weight": 1, "daily_cards": 2, "dormant_after_days": 90, "trial_percent": 10})
    assert len(viewer.feed()) == 2
    assert feed_settings().trial_started_at


def test_records_are_found_by_member(admin_client):
    one, other, _ = matched_pair()
    matched_pair()
    assert [row.candidate_id for row in found(admin_client, "decisions/decision", one.id)] == [other.pk]
    assert [row.low_id for row in found(admin_client, "decisions/match", other.id)] == [one.pk]
    assert found(admin_client, "people/block", "nobody") == []
