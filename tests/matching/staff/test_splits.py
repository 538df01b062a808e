from itertools import combinations

import numpy as np
import pytest

from matching.feed.blend import feed_settings, in_trial, open_model, replace_lists
from matching.feed.models import Recommender
from matching.feed.retirement import retire
from matching.staff import blending
from matching.staff.models import Split
from tests.admin_forms import confirmed, form_on
from tests.people import crowd

pytestmark = pytest.mark.usefixtures("town")

MODELS, SETTINGS, BLEND = "/admin/models/", "/admin/feed/feedsettings/1/change/", "/admin/feed/recommender/"


@pytest.fixture
def model():
    model = open_model("als")
    blending.change_blend({model.pk: {"trial_weight": 4}}, percent=50)
    return model


def test_each_split_draws_its_groups_independently():
    people, groups = np.arange(1, 20_001), []
    for _ in range(12):
        blending.change_settings(trial_percent=30)
        groups.append(in_trial(people, 30, feed_settings().trial_seed))
    assert [group.mean() for group in groups] == pytest.approx([0.3] * 12, abs=0.015)
    assert [(one & other).mean() for one, other in combinations(groups, 2)] == pytest.approx([0.09] * 66, abs=0.01)


def test_a_split_from_before_seeds_keeps_its_groups():
    people = np.arange(1, 1000)
    assert (in_trial(people, 30, 0) == ((people * 2_654_435_761 % 2**32) * 100 // 2**32 < 30)).all()


def test_the_feed_deals_by_the_groups_that_are_counted():
    near, far, *viewers = crowd(10)
    a, b = open_model("a"), open_model("b")
    for one, candidate in ((a, near), (b, far)):
        replace_lists(one.pk, [(viewer.pk, [candidate.pk]) for viewer in viewers])
    blending.change_blend({a.pk: {"trial_weight": 0}, b.pk: {"weight": 0}}, percent=50)
    seed = feed_settings().trial_seed
    assert [one.feed()[0] == far.id for one in viewers] == [in_trial(one.pk, 50, seed) for one in viewers]


def test_loading_or_retiring_a_model_starts_the_count_again(model):
    open_model("als")
    retire(open_model("new"))
    ended = Split.objects.order_by("started_at")
    assert [(one.ending, len(one.weights)) for one in ended] == [
        ("new joined both blends.", 1),
        ("new was retired.", 2),
    ]
    assert feed_settings().trial_percent == 50


@pytest.mark.parametrize(
    ("path", "typed"),
    [(MODELS, {}), (SETTINGS, {"daily_cards": 9}), (BLEND, {"form-0-trial_weight": 7, "_save": ""})],
)
def test_a_stale_form_neither_restarts_a_split_nor_undoes_its_weights(admin_client, model, path, typed):
    opened = form_on(admin_client.get(path))
    blending.end_split(adopt=True)
    assert admin_client.post(path, opened | typed).status_code == 302
    assert (feed_settings().trial_percent, Recommender.objects.get().weight) == (0, 4)


def test_a_confirmation_does_not_end_a_later_split(admin_client, model):
    asked = form_on(admin_client.post(MODELS, {"end": "B"}), "confirmed")
    blending.change_settings(trial_percent=10)
    assert "nothing was done" in admin_client.post(MODELS, asked).text
    assert feed_settings().trial_percent == 10


def test_feed_settings_ask_before_ending_a_split_and_keep_what_was_typed(admin_client, model):
    typed = form_on(admin_client.get(SETTINGS)) | {"trial_percent": 0, "daily_cards": 9}
    assert "The running split ends" in admin_client.post(SETTINGS, typed).text
    assert (feed_settings().trial_percent, feed_settings().daily_cards) == (50, None)
    confirmed(admin_client, SETTINGS, typed)
    assert (feed_settings().trial_percent, feed_settings().daily_cards) == (0, 9)
