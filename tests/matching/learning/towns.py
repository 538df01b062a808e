"""An invented town with two crowds, in which people like their own."""

import json
from datetime import date
from io import StringIO

import numpy as np
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connection

from cmb.redis.client import get_client
from matching.decisions.models import Decision, Verdict
from matching.feed.models import Recommender
from matching.feed.recommendations import Recommendations
from matching.learning.models import TRAINED_MODEL
from matching.people import indexing
from matching.people.models import Profile


def residents(count, **fields):
    """Profiles who all suit each other, loaded as p0, p1, …"""
    usual = {"name": "Invented", "gender": 1, "seeks": 7, "birth_date": date(1990, 1, 1), "latitude": 40.7}
    first = Profile.objects.count()
    with connection.cursor() as cursor:  # Ids seed what is held out, so they must not depend on earlier tests.
        sequence = [] if first else [{"table": Profile._meta.db_table, "column": "id"}]
        for statement in connection.ops.sequence_reset_by_name_sql(no_style(), sequence):
            cursor.execute(statement)
    profiles = [Profile(external_id=f"p{first + n}", longitude=-74.0, **usual | fields) for n in range(count)]
    for profile in profiles:
        profile.fill_derived()
    Profile.objects.bulk_create(profiles)
    indexing.rebuild()
    return profiles


def two_crowds(count=120, each=30, seed=0):
    """Even places in the list are one crowd, odd places the other."""
    people, rng = residents(count), np.random.default_rng(seed)
    Decision.objects.bulk_create(
        Decision(
            viewer=viewer,
            candidate=people[other],
            verdict=Verdict.LIKE if rng.random() < (0.9 if (n - other) % 2 == 0 else 0.05) else Verdict.PASS,
        )
        for n, viewer in enumerate(people)
        for other in (n + 1 + rng.choice(count - 1, each, replace=False)) % count
    )
    return people


def listed(person, model=TRAINED_MODEL):
    return Recommendations(get_client(), Recommender.objects.get(name=model).pk).read(person.pk).tolist()


def run(*arguments):
    output = StringIO()
    call_command(*map(str, arguments), stdout=output, stderr=output)
    return output.getvalue()


def vector_file(path, vectors):
    path.write_text(
        "".join(json.dumps({"profile_id": one, "features": list(row)}) + "\n" for one, row in vectors.items())
    )
    return path
