import subprocess
import sys
from types import SimpleNamespace

import pytest

from cmb.queue.worker import run_until_empty
from matching.decisions.models import Decision
from matching.feed.blend import replace_lists
from matching.learning import jobs
from matching.learning.refills import scores_for
from matching.learning.training import train
from tests.matching.learning.towns import listed, residents, two_crowds
from tests.people import crowd, person

pytestmark = pytest.mark.usefixtures("town")


def card(profile):
    return SimpleNamespace(id=profile.public_id)


@pytest.mark.thorough
@pytest.mark.parametrize("side", [0, 1])
def test_a_newcomers_first_likes_show_in_their_feed(side):
    people = two_crowds()
    model = train().version.model
    favoured, newcomer = people[side::2], person()
    run_until_empty()
    newcomer.feed(20)
    for one in favoured[:3]:
        newcomer.like(card(one))
    run_until_empty()
    feed = newcomer.feed(20)
    assert len(set(feed) & {one.public_id for one in favoured}) >= 18
    newcomer.decide(SimpleNamespace(id=feed[0]), "pass")
    assert Decision.objects.filter(viewer=newcomer.pk).latest("pk").source == model.pk


@pytest.mark.thorough
def test_moving_or_changing_preferences_renews_the_list():
    two_crowds()
    women, men = residents(3, latitude=45), residents(2, latitude=45, gender=2)
    train()
    me = person()
    me.change(latitude=45, longitude=-74)
    run_until_empty()
    assert set(listed(me)) == {one.pk for one in women + men}
    me.change(seeks=["man"])
    run_until_empty()
    assert set(listed(me)) == {one.pk for one in men}


@pytest.mark.thorough
def test_a_list_that_runs_low_is_refilled_once_and_not_in_a_loop():
    people = two_crowds()
    me = person()
    model = train().version.model
    replace_lists(model.pk, [(me.pk, [people[0].pk])])
    me.feed(5)
    run_until_empty()
    assert len(listed(me)) == len(people)
    me.feed(100)
    assert jobs.refill.structure.counts().due == 0


def test_passes_renew_the_list_only_now_and_then():
    people = two_crowds()
    me = person()
    train()
    due = []
    for one in people[:10]:
        me.decide(card(one), "pass")
        due.append(jobs.refill.structure.counts().due)
    assert due == [0] * 9 + [1]


@pytest.mark.thorough
def test_someone_who_is_deciding_goes_before_someone_who_edited_their_profile(monkeypatch):
    people = two_crowds()
    editing, deciding = crowd(2)
    train()
    editing.change(bio="Hello")
    deciding.like(card(people[0]))
    order = []
    monkeypatch.setattr(jobs, "_refill", lambda batch, **_: order.extend(batch) or [])
    run_until_empty()
    assert order == [str(deciding.pk), str(editing.pk)]


def test_without_vectors_nothing_is_queued():
    one, other = crowd(2)
    one.feed()
    one.like(other)
    assert jobs.refill.structure.counts().due == 0


@pytest.mark.thorough
def test_starting_up_loads_no_numerical_library():
    code = "import django, sys; django.setup(); import cmb.urls; sys.exit(bool({'numba', 'scipy'} & set(sys.modules)))"
    assert (
        subprocess.run([sys.executable, "-c", code], env={"DJANGO_SETTINGS_MODULE": "tests.settings"}).returncode == 0
    )


def test_scores_explain_the_order_of_a_list():
    me = two_crowds()[0]
    model = train().version.model
    jobs.refill([str(me.pk)])
    scores = scores_for(me.pk, listed(me))[model.pk]
    assert scores == pytest.approx(sorted(scores, reverse=True), abs=1e-5)
    assert scores_for(me.pk, []) == {model.pk: []}
