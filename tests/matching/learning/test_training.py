from datetime import timedelta

import numpy as np
import pytest
from django.utils import timezone

from cmb import personal_data
from cmb.durability import repair
from cmb.queue.worker import run_until_empty
from matching.contacts import services as contacts
from matching.decisions.models import Decision, Verdict
from matching.feed.blend import open_model, replace_lists
from matching.feed.models import Recommender
from matching.feed.retirement import retire
from matching.learning import everyone, jobs, training
from matching.learning.models import TRAINED_MODEL, TrainingRun, Version
from matching.learning.numeric.choices import Choices
from matching.learning.similarity import similarity
from matching.learning.training import train
from matching.learning.versions import serving
from matching.people.models import Profile
from tests.matching.learning.towns import listed, residents, run, two_crowds
from tests.people import person

pytestmark = pytest.mark.usefixtures("town")
Outcome = TrainingRun.Outcome


@pytest.mark.thorough
def test_lists_start_with_people_who_are_likely_to_match():
    people = two_crowds()
    assert "is live" in run("train")
    record = TrainingRun.objects.get()
    assert (record.outcome, record.decisions, record.lists) == (Outcome.LIVE, 3600, 120)
    assert record.auc > 0.85
    assert np.mean([(one - me.pk) % 2 == 0 for me in people for one in listed(me)[:10]]) > 0.95
    assert similarity(record.version, people[0].pk, people[2].pk) > 0.5
    assert similarity(record.version, people[0].pk, people[1].pk) < -0.5


def test_a_list_holds_exactly_those_who_could_still_match():
    people = two_crowds()
    me, too_young, far = people[0], *residents(1, max_age=20), *residents(1, latitude=50)
    seen, undone = residents(2)
    Decision.objects.create(viewer=me, candidate=seen, verdict=Verdict.SEEN)
    Decision.objects.create(viewer=me, candidate=undone, verdict=Verdict.UNDONE)
    train()
    closed = {*Decision.objects.filter(viewer=me).values_list("candidate", flat=True), me.pk}
    closed |= set(Decision.objects.filter(candidate=me, verdict=Verdict.PASS).values_list("viewer", flat=True))
    expected = sorted({one.pk for one in people} - closed | {undone.pk})
    assert sorted(listed(me)) == expected
    assert listed(too_young) == listed(far) == []
    jobs.refill([str(me.pk), str(far.pk)])
    assert sorted({*listed(me), undone.pk}) == expected  # The feed has a source of its own for undone passes.


@pytest.mark.thorough
def test_a_version_that_scores_worse_does_not_go_live(monkeypatch):
    people = two_crowds()
    good, fit = train().version, training.fit

    def fit_badly(choices, size):
        return fit(Choices(choices.viewers, choices.candidates, np.roll(choices.liked, 1)), size)

    monkeypatch.setattr(training, "fit", fit_badly)
    worse = train()
    assert (worse.outcome, worse.version, serving().get()) == (Outcome.WORSE, None, good)
    assert worse.auc < worse.live_auc
    assert worse.lists == len(people)
    assert train(force=True).version == serving().get() != good
    assert f"Version {good.pk} " in run("rollback_vectors")
    assert serving().get() == good


def test_training_twice_on_the_same_decisions_goes_live_twice():
    two_crowds()
    assert [train().outcome, train().outcome] == [Outcome.LIVE] * 2


@pytest.mark.parametrize("options", [[], ["--force"]])
def test_an_empty_service_trains_nothing(options):
    assert "No new version" in run("train", *options)
    assert not Recommender.objects.exists()


@pytest.mark.thorough
def test_random_decisions_do_not_go_live():
    two_crowds()
    rng = np.random.default_rng(1)
    Decision.objects.update(verdict=Verdict.PASS)
    Decision.objects.filter(pk__in=[one.pk for one in Decision.objects.all() if rng.random() < 0.4]).update(verdict=3)
    assert "no better than chance" in train().reason
    assert not Recommender.objects.exists()


def test_the_decisions_of_a_few_do_not_displace_loaded_recommendations():
    people = two_crowds(40, 20)
    residents(400)
    replace_lists(open_model("als").pk, [(people[0].pk, [people[1].pk])])
    assert train().outcome == Outcome.TOO_LITTLE
    assert [model.name for model in Recommender.objects.all()] == ["als"]


def test_a_retired_model_stays_retired():
    people = two_crowds()
    retire(train().version.model)
    jobs.train_nightly()
    jobs.refill([str(people[0].pk)])
    run_until_empty()
    assert TrainingRun.objects.first().outcome == Outcome.RETIRED
    assert Recommender.objects.get().retired
    assert listed(people[0]) == []
    run("train", "--revive")
    assert listed(people[0])


@pytest.mark.thorough
def test_a_failure_is_recorded(monkeypatch):
    two_crowds()
    monkeypatch.setattr(training, "fit", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        train()
    assert TrainingRun.objects.get().outcome == Outcome.FAILED


def test_a_worker_makes_the_lists_if_training_dies_after_the_switch(monkeypatch):
    people = two_crowds()
    monkeypatch.setattr(training, "rank_everyone", lambda *_: 0)
    version = train().version
    assert jobs.rank_with.structure.counts().scheduled == 1
    jobs.rank_with(str(version.pk))
    assert listed(people[0])


def test_ranking_stops_for_a_version_that_was_replaced():
    two_crowds()
    first = train().version
    train()
    assert everyone.rank_everyone(first) == 0


@pytest.mark.thorough
def test_it_learns_again_when_redis_comes_back_empty(redis):
    people = two_crowds()
    first = train().version
    redis.flushall()
    repair.rebuild_indexes()
    run_until_empty()
    assert Version.objects.get(pk=first.pk).state == Version.State.LOST
    assert serving().get().model.name == TRAINED_MODEL
    assert listed(people[0])


@pytest.mark.thorough
@pytest.mark.parametrize("by_refill", [False, True])
def test_mutual_friends_count_from_the_threshold(by_refill):
    people = two_crowds()
    me = people[0]
    train()

    def places(*others):
        jobs.refill([str(me.pk)]) if by_refill else train()
        return [listed(me).index(one) for one in others]

    places()
    friend, acquaintance = listed(me)[10:12]
    before = places(friend, acquaintance)
    contacts.store({me.pk: contacts.pack(range(30)), acquaintance: contacts.pack(range(2))})
    assert places(friend, acquaintance) == before
    contacts.store({friend: contacts.pack(range(30))})
    assert places(friend)[0] < before[0] - 3


@pytest.mark.thorough
def test_someone_long_away_sinks():
    people = two_crowds()
    Profile.objects.update(last_active=timezone.now())
    train()
    best = listed(people[0])[0]
    Profile.objects.filter(pk=best).update(last_active=timezone.now() - timedelta(days=90))
    train()
    assert listed(people[0]).index(best) > 20


@pytest.mark.thorough
def test_someone_with_many_likes_to_answer_sinks_while_a_feed_could_bring_them():
    people = two_crowds()
    admirers = [one.pk for one in residents(30, latitude=50)]

    def place():
        train(force=True)
        return listed(people[0]).index(best)

    train()
    best = listed(people[0])[0]
    Decision.objects.bulk_create(Decision(viewer_id=one, candidate_id=best, verdict=Verdict.LIKE) for one in admirers)
    likes, usual = Decision.objects.filter(viewer__in=admirers), place()
    likes.update(awaiting=True)
    assert place() > usual + 5
    Profile.objects.filter(pk__in=admirers).update(held=True)
    assert place() <= usual + 2
    Profile.objects.update(held=False)
    likes.update(at=timezone.now() - timedelta(days=31))
    assert place() <= usual + 2


@pytest.mark.thorough
def test_a_newcomer_is_near_the_top_for_some_but_not_all():
    people = two_crowds(200)
    train()
    newcomer = person()
    jobs.refill([str(one.pk) for one in people])
    assert 12 <= sum(newcomer.pk in listed(one)[:10] for one in people) <= 65


def test_vectors_are_exported_and_erased():
    me = two_crowds()[0].pk
    train()
    assert [entry["model"] for entry in personal_data.EXPORTERS["vectors"].run(me)] == [TRAINED_MODEL]
    personal_data.ERASERS["vectors"].run(me)
    assert personal_data.EXPORTERS["vectors"].run(me) == []
