"""An invented past: hidden tastes, two models that half know them, and the decisions and matches that followed."""

import math
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import permutations

import numpy as np
from django.utils import timezone

from cmb.sql import insert_many, timestamp
from matching.contacts import services as contacts
from matching.contacts.hashing import contact_hash
from matching.decisions.matches import insert_matches
from matching.decisions.models import Decision, Source, Verdict
from matching.demo.people import HISTORY_DAYS, LOGINS
from matching.feed import blend
from matching.feed.models import FeedSettings, Recommender
from matching.feed.supply import Supply
from matching.learning.models import TRAINED_MODEL
from matching.people.indexing import active_traits
from matching.people.models import Profile
from matching.people.preferences import suit_each_other
from matching.staff.models import EmptyFeed

TASTES, POPULARITY = "invented-tastes", "invented-popularity"
# Half of the people have lately been in a blend B, where the better model has this weight instead of 1.
TRIAL_PERCENT, TRIAL_WEIGHT, TRIAL_DAYS, TRIAL_SEED = 50, 9, 14, 0
CARDS_EACH = 24
NEARBY_SHARE = 0.25
ANSWERED_SHARE = 0.6
LISTED = 128

# (viewer, candidate), as places in the list of people: (verdict, source, when)
Past = dict[tuple[int, int], tuple[Verdict, int, datetime]]
Lists = list[tuple[int, list[int]]]


def invent_past(random: np.random.Generator, people: Sequence[Profile]) -> None:
    traits, now = active_traits([person.pk for person in people]), timezone.now()
    taste, look = random.normal(size=(2, len(people), 4))
    popularity = random.normal(size=len(people)) * 0.7
    appeal = taste @ look.T / 2 + popularity
    tastes, popular = blend.open_model(TASTES).pk, blend.open_model(POPULARITY).pk
    blend.open_model(TRAINED_MODEL)  # Or the first training would add it, and so end the split.
    split = _start_split(tastes, now)

    def verdict(viewer: int, candidate: int) -> Verdict:
        return Verdict.LIKE if appeal[viewer, candidate] + random.normal() > 1.2 else Verdict.PASS

    def source(person: int, at: datetime) -> int:
        if random.random() < NEARBY_SHARE:
            return Source.NEARBY.value
        weight = TRIAL_WEIGHT if at >= split and blend.in_trial(person, TRIAL_PERCENT, TRIAL_SEED) else 1
        return tastes if random.random() < weight / (weight + 1) else popular

    lists: dict[int, Lists] = {tastes: [], popular: []}
    past: Past = {}
    empty_feeds = []
    for viewer, (person, visits) in enumerate(zip(people, _visits(random, len(people), now), strict=True)):
        suitable = np.flatnonzero(suit_each_other(traits[viewer], traits))
        noise = random.normal(size=(3, len(suitable)))
        scores = {
            tastes: appeal[viewer, suitable] + noise[0] * 1.5,
            popular: popularity[suitable] + noise[1] * 1.5,
            Source.NEARBY.value: noise[2],
        }
        ranked = {one: suitable[np.argsort(-score)[:LISTED]] for one, score in scores.items()}
        for model, its_lists in lists.items():
            its_lists.append((person.pk, traits["id"][ranked[model]].tolist()))
        for at in visits:
            shown_by = source(person.pk, at)
            if (candidate := next((one for one in ranked[shown_by] if (viewer, one) not in past), None)) is not None:
                past[viewer, int(candidate)] = verdict(viewer, candidate), shown_by, at
            else:
                reason = Supply.SEEN_EVERYONE if len(suitable) else Supply.NOBODY_NEARBY
                empty_feeds.append(EmptyFeed(profile=person, date=at.date(), reason=reason.value))
    for (viewer, candidate), (given, _, at) in list(past.items()):
        # The logins leave more likes unanswered, so that there is something to try.
        answered = given == Verdict.LIKE and random.random() < ANSWERED_SHARE / (2 if candidate < len(LOGINS) else 1)
        if answered and (later := at + timedelta(days=random.random() / 2)) < now:
            past.setdefault((candidate, viewer), (verdict(candidate, viewer), Source.ADMIRER.value, later))
    _befriend_logins(past, lists[tastes], people, now)
    _introduce_logins(past, list(lists.values()), people)
    _store(past, people)
    EmptyFeed.objects.bulk_create(empty_feeds, ignore_conflicts=True)
    for model, its_lists in lists.items():
        blend.replace_lists(model, its_lists)
    _invent_contacts(random, people)


def _start_split(favoured: int, now: datetime) -> datetime:
    started_at = now - timedelta(days=TRIAL_DAYS)
    Recommender.objects.filter(pk=favoured).update(trial_weight=TRIAL_WEIGHT)
    FeedSettings.objects.update_or_create(
        pk=1, defaults={"trial_percent": TRIAL_PERCENT, "trial_started_at": started_at, "trial_seed": TRIAL_SEED}
    )
    return started_at


def _visits(random: np.random.Generator, people: int, now: datetime) -> Iterator[list[datetime]]:
    """When each person asked for a card, earliest first. The service grows, and is busier at weekends."""
    hours = [now - timedelta(hours=back) for back in range(HISTORY_DAYS * 24, 0, -1)]
    busy = np.linspace(1, 3, len(hours)) * [1.25 if hour.weekday() >= 5 else 1 for hour in hours]
    for chosen in np.sort(random.choice(len(hours), (people, CARDS_EACH), p=busy / busy.sum())).tolist():
        yield [hours[one] for one in chosen]


def _befriend_logins(past: Past, lists: Lists, people: Sequence[Profile], now: datetime) -> None:
    """Each login has matches, and likes that await an answer."""
    place = {person.pk: index for index, person in enumerate(people)}
    for login in range(len(LOGINS)):
        for number, other in enumerate(place[one] for one in lists[login][1][-6:] if place[one] >= len(LOGINS)):
            past[other, login] = like = Verdict.LIKE, Source.NEARBY.value, now - timedelta(hours=number + 1)
            past.pop((login, other), None)
            if number % 2:
                past[login, other] = like


def _introduce_logins(past: Past, models: Sequence[Lists], people: Sequence[Profile]) -> None:
    """They have yet to meet, and head each other's lists, so that two windows can match at once."""
    for login, other in permutations(range(len(LOGINS)), 2):
        past.pop((login, other), None)
        for lists in models:
            viewer, listed = lists[login]
            lists[login] = viewer, list(dict.fromkeys([people[other].pk, *listed]))[:LISTED]


def _store(past: Past, people: Sequence[Profile]) -> None:
    rows, matches = [], {}
    points = [(person.x, person.y, person.z) for person in people]
    for (viewer, candidate), (verdict, source, at) in past.items():
        pair, answer = (people[viewer].pk, people[candidate].pk), past.get((candidate, viewer))
        liked = verdict == Verdict.LIKE
        gap = math.dist(points[viewer], points[candidate]) ** 2 if liked else None
        rows.append((*pair, verdict.value, source, liked and answer is None, timestamp(at), gap))
        if liked and answer and answer[0] == Verdict.LIKE and pair[0] < pair[1]:
            matches[pair] = timestamp(max(at, answer[2])), None
    insert_many(Decision, ["viewer_id", "candidate_id", "verdict", "source", "awaiting", "at", "gap"], rows)
    insert_matches(matches)


def _invent_contacts(random: np.random.Generator, people: Sequence[Profile]) -> None:
    book = np.array([contact_hash(f"invented-{number}@example.com") for number in range(400)])
    contacts.store({person.pk: contacts.pack(random.choice(book, 30).tolist()) for person in people[:1000]})
