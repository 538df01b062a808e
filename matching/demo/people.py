"""Invented people in Lisbon. No one real is meant, and their bios say so."""

from datetime import timedelta

import numpy as np
from django.db.models import QuerySet
from django.utils import timezone

from cmb import events
from matching.demo.answers import invent_answers
from matching.people import identities
from matching.people.events import (
    ProfilesLoaded,
)
from matching.people.models import Profile

CITY, LATITUDE, LONGITUDE = "Lisbon", 38.72, -9.14
HISTORY_DAYS = 45

INVENTED = "invented:"
# These answer likes and messages by themselves. The other invented people are for signing in as.
AUTOMATIC = f"{INVENTED}person-"
LOGINS = {"ana@example.com": ("Ana", 1, 2), "rui@example.com": ("Rui", 2, 1)}  # (name, gender, seeks)
# Every other public id is random, and no file, request or staff page can set one. So only seeding makes these two.
LOGIN_IDS = {"ana@example.com": "de0000000000000000000001", "rui@example.com": "de0000000000000000000002"}

_NAMES = {
    1: ["Alba", "Bia", "Carla", "Dora", "Eva", "Filipa", "Gina", "Inês", "Joana", "Lara", "Marta", "Rita", "Vera"],
    2: ["Artur", "Bruno", "Caio", "Davi", "Filipe", "Gil", "Hugo", "Ivo", "João", "Luís", "Nuno", "Óscar", "Tiago"],
    4: ["Alex", "Cris", "Dani", "Kim", "Noa", "Sam"],
}
_PASTIMES = ["surfing", "fado", "baking", "chess", "climbing", "cinema", "gardening", "pottery", "sailing", "running"]


def invented() -> QuerySet[Profile]:
    return Profile.objects.filter(external_id__startswith=INVENTED)


def invent_people(random: np.random.Generator, count: int) -> list[Profile]:
    """The logins come first."""
    people = [_invent(random, number) for number in range(count)]
    for person, (email, (name, gender, seeks)) in zip(people, LOGINS.items(), strict=False):
        person.external_id, person.email, person.name = f"{INVENTED}{name.lower()}", email, name
        person.public_id = LOGIN_IDS[email]
        person.gender, person.seeks, person.min_age, person.max_age = gender, seeks, 22, 45
        person.latitude, person.longitude, person.max_distance_km = LATITUDE, LONGITUDE, 50
        person.birth_date = timezone.now().date() - timedelta(days=31 * 366)
    invent_answers(random.spawn(1)[0], people, logins=len(LOGINS))
    for person in people:
        person.fill_derived()
    Profile.objects.bulk_create(people, batch_size=500)
    identities.set_mailboxes({person.pk: person.email for person in people})
    events.publish(ProfilesLoaded(people[0].pk, people[-1].pk))
    return people


def _invent(random: np.random.Generator, number: int) -> Profile:
    now = timezone.now()
    gender = int(random.choice([1, 2, 4], p=[0.48, 0.48, 0.04]))
    age = int(random.triangular(20, 30, 55))
    north, east = random.normal(size=2) * random.choice([0.03, 0.12], p=[0.7, 0.3])
    pastime, other = random.choice(_PASTIMES, 2, replace=False)
    person = Profile(
        external_id=f"{AUTOMATIC}{number}",
        name=str(random.choice(_NAMES[gender])),
        gender=gender,
        seeks=3 - gender if gender != 4 and random.random() < 0.85 else int(random.integers(1, 8)),
        birth_date=now.date() - timedelta(days=age * 365 + int(random.integers(30, 360))),
        min_age=max(18, age - int(random.integers(4, 10))),
        max_age=age + int(random.integers(4, 12)),
        max_distance_km=int(random.choice([10, 25, 50])),
        latitude=LATITUDE + north,
        longitude=LONGITUDE + east,
        timezone="Europe/Lisbon",
        country="PT",
        bio=f"An invented person, for the demo. Fond of {pastime}.",
        created_at=now - timedelta(days=HISTORY_DAYS + int(random.integers(0, 60))),
        last_active=now - timedelta(hours=float(random.exponential(72))),
    )
    person.prompts = [{"question": "A perfect Sunday", "answer": f"Coffee, then {other}."}]
    return person
