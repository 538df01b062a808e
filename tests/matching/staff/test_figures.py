import random
from collections import Counter
from datetime import timedelta

import numpy as np
import pytest
from django.utils import timezone

from cmb.queue.worker import run_until_empty
from matching.decisions.models import Decision, Match, Source, Verdict
from matching.feed.blend import feed_settings, in_trial, open_model, replace_lists
from matching.feed.models import FeedSettings, Recommender
from matching.staff import blending
from matching.staff.figures import cards
from matching.staff.figures.rates import gini
from matching.staff.figures.rollup import roll_up, snapshot
from matching.staff.models import Day, EmptyFeed
from tests.admin_forms import confirmed
from tests.people import crowd, matched_pair, person

pytestmark = pytest.mark.usefixtures("town")


def decided(viewer, candidate, verdict=Verdict.LIKE, days_ago=0, **more):
    at = timezone.now() - timedelta(days_ago)
    return Decision(viewer_id=viewer, candidate_id=candidate, verdict=verdict, at=at, **more)


@pytest.mark.thorough
def test_days_and_sources_agree_with_counting_by_hand(monkeypatch):
    monkeypatch.setattr(cards, "VIEWERS_PER_READ", 7)
    chance, people = random.Random(3), [one.pk for one in crowd(25)]
    pairs = chance.sample([(one, other) for one in people for other in people if one != other], 450)
    rows = Decision.objects.bulk_create(
        decided(*pair, chance.choice(Verdict.values), chance.randrange(12), source=chance.choice([-1, 0, 4]))
        for pair in pairs
    )
    likes = {(row.viewer_id, row.candidate_id) for row in rows if row.verdict == Verdict.LIKE}
    mutual = {pair for pair in likes if pair[::-1] in likes}
    Match.objects.bulk_create(Match(low_id=low, high_id=high) for low, high in mutual if low < high)
    roll_up()

    def outcomes(chosen):
        seen = [(row.viewer_id, row.candidate_id) for row in chosen if row.verdict != Verdict.UNDONE]
        return seen, [pair for pair in seen if pair in likes], [pair for pair in seen if pair in mutual]

    assert mutual
    assert Day.objects.get(date=timezone.now().date()).matches == len(mutual) / 2
    for day in Day.objects.all():
        seen, liked, matched = outcomes(row for row in rows if row.at.date() == day.date)
        assert (day.cards, day.likes, day.matched_cards) == (len(seen), len(liked), len(matched))
        assert day.active_people == len({viewer for viewer, _ in seen})
        received = Counter(candidate for _, candidate in liked)
        assert day.gini == gini(np.array([received[one] for one in {candidate for _, candidate in seen}]))
    week_ago = timezone.now().date() - timedelta(7)
    for source in (-1, 0, 4):
        seen, liked, matched = outcomes(row for row in rows if row.source == source and row.at.date() > week_ago)
        found = snapshot("sources").data[str(source)]
        assert (found["like"][0], found["match"][0]) == (len(liked) / len(seen), len(matched) / len(seen))
        assert found["coverage"] == len({candidate for _, candidate in seen}) / 25


def test_history_imported_later_reaches_its_own_days():
    one, other, third = (member.pk for member in crowd(3))
    decided(one, other, days_ago=40).save()
    roll_up()
    Decision.objects.bulk_create([decided(one, third, days_ago=20), decided(other, third, days_ago=400)])
    roll_up()
    liked_on = Day.objects.filter(likes=1).order_by("date").values_list("date", flat=True)
    assert [(timezone.now().date() - day).days for day in liked_on] == [40, 20]


def test_days_that_the_worker_missed_are_caught_up(time_machine):
    one, other = crowd(2)
    one.see([other.id])
    roll_up()
    one.like(other)  # Changes the row in place.
    time_machine.move_to(timezone.now() + timedelta(20))
    roll_up()
    assert Day.objects.filter(likes=1).count() == 1


def test_what_members_do_in_the_app_shows_on_the_home_page(analyst):
    one, *_ = matched_pair()
    for _ in range(2):
        assert one.feed() == []
        run_until_empty()
    analyst.post("/admin/figures/refresh/")
    run_until_empty()
    charts = analyst.get("/admin/").context["panels"][0][1].context["series"]["charts"]
    assert [chart["values"][-1] for chart in charts] == [2, 2, 1, 1.0, 1, 0.0]


def test_every_page_works_before_anyone_has_joined(analyst):
    for _ in range(2):
        for path in ("", "models/", "places/", "health/", "explain/"):
            assert analyst.get(f"/admin/{path}").status_code == 200
        roll_up()


def test_places_show_where_people_are_and_where_feeds_ran_dry(analyst):
    crowd(3, timezone="America/New_York", country="US")
    alone = person("man", latitude=-33.87, longitude=151.2, timezone="Australia/Sydney", country="AU")
    person(status="banned")
    assert alone.feed() == []
    run_until_empty()
    roll_up()
    world = analyst.get("/admin/places/").context
    assert [row[2:] for row in world["fullest"]] == [
        [3, 3, 0, 0],
        [1, 0, 1, 0],
    ]
    view = world
    for _ in range(2):
        view = analyst.get(f"/admin/places/{view['driest'][0][0].url}").context
    assert view["driest"] == [["Sydney, AU", "33.875°S 151.225°E", 1, "100%", 0, 1]]
    assert analyst.get("/admin/places/?view=7,1,1").status_code == 404


def test_empty_feeds_are_forgotten_after_a_week_but_stay_counted():
    day = timezone.now().date() - timedelta(7)
    EmptyFeed.objects.create(profile_id=person().pk, date=day, reason="seen_everyone")
    roll_up()
    roll_up()
    assert not EmptyFeed.objects.exists()
    assert Day.objects.get(date=day).empty_feeds == 1


def test_lists_and_seen_filters_are_sampled(analyst):
    one, other, *_ = crowd(4)
    model = open_model("als")
    replace_lists(model.pk, [(one.pk, [other.pk])])
    one.see(one.feed())
    roll_up()
    als, nearby = analyst.get("/admin/models/").context["sources"]
    assert (als["name"], als["cards"], als["with_list"], als["coverage"]) == ("als", 1, 0.25, 0.25)
    assert (nearby["name"], nearby["cards"]) == ("Nearby", 2)
    assert snapshot("seen").data["mean_fill"] == pytest.approx(3 * 11.5 / (428 * 8))


def test_a_split_is_run_judged_and_adopted(analyst):
    people, model = [one.pk for one in crowd(80)], open_model("als")
    decided(people[0], people[-1]).save()  # From before the split, so it does not count.
    analyst.post("/admin/models/", {"trial_percent": 50, f"weight_{model.pk}": 1, f"trial_weight_{model.pk}": 4})
    FeedSettings.objects.update(trial_seed=0)  # It halves any run of ids evenly.
    Decision.objects.bulk_create(
        decided(
            viewer,
            one,
            Verdict.LIKE if in_trial(viewer, 50, 0) and one % 2 else Verdict.PASS,
            source=Source.NEARBY,
        )
        for viewer in people[4:]
        for one in people[:4]
    )
    roll_up()
    split = analyst.get("/admin/models/").context["split"]
    assert [blend["like"]["value"] for blend in split["blends"]] == [0, 0.5]
    assert "B is ahead" in split["verdicts"][0]
    assert "no clear difference" in split["verdicts"][1]

    confirmed(analyst, "/admin/models/", {"end": "B"})
    assert (Recommender.objects.get().weight, feed_settings().trial_percent) == (4, 0)
    run_until_empty()
    ((ended, kept),) = analyst.get("/admin/models/").context["earlier_splits"]
    assert (ended.ending, ended.weights, kept) == ("B was adopted.", [["als", 1, 4]], split)


def test_changing_a_weight_discards_the_results_of_the_split(analyst):
    model = open_model("als")
    blending.change_settings(trial_percent=50)
    roll_up()
    assert analyst.get("/admin/models/").context["split"]
    blending.change_blend({model.pk: {"weight": 2}})
    assert analyst.get("/admin/models/").context["split"] is None


@pytest.mark.parametrize("weight", ["-1", "nan", "inf", "1001", "", "many"])
def test_a_bad_weight_is_named_and_changes_nothing(analyst, weight):
    model = open_model("als")
    form = {"trial_percent": 50, f"weight_{model.pk}": weight, f"trial_weight_{model.pk}": 4}
    assert "als in blend A: " in analyst.post("/admin/models/", form).text
    assert Recommender.objects.get().trial_weight == 1
    assert not FeedSettings.objects.exists()
