"""Each loader as one would first write it: the csv module, `bulk_create` and a pipeline. They check nothing.

python -m benchmarks.loaders.baselines KIND FILE
"""

import csv
import sys
from collections.abc import Iterator
from datetime import date, datetime
from itertools import count, islice
from pathlib import Path
from typing import Any

import django

django.setup()

from django.db import transaction  # noqa: E402

from cmb.redis.client import get_bulk_client  # noqa: E402
from matching.chat.models import Message  # noqa: E402
from matching.decisions.models import Decision, Match, MatchSide, Verdict  # noqa: E402
from matching.people import derived  # noqa: E402
from matching.people.models import Block, Profile  # noqa: E402
from matching.people.preferences import GENDERS, gender_bits  # noqa: E402

BATCH = 2000
# A column left to its database default would take `bulk_create` off its fast path.
PROFILE_DEFAULTS = {"contacts_changed": 0, "as_loaded": True}
DECISION_DEFAULTS = {"source": 0, "note": ""}

Batches = Iterator[list[list[str]]]


def profile_keys() -> dict[str, int]:
    return dict(Profile.objects.values_list("external_id", "pk"))


def profiles(batches: Batches) -> None:
    pipeline = get_bulk_client().pipeline(transaction=False)
    for rows in batches:
        people: list[dict[str, Any]] = [
            {
                "external_id": external_id,
                "name": name,
                "gender": GENDERS[gender],
                "birth_date": date.fromisoformat(born),
                "latitude": float(latitude),
                "longitude": float(longitude),
                "seeks": gender_bits(seeks.split("|")),
                "min_age": int(min_age),
                "max_age": int(max_age),
                "max_distance_km": int(distance),
            }
            for external_id, name, gender, born, latitude, longitude, seeks, min_age, max_age, distance in rows
        ]
        # Derived a batch at a time, as the product does it.
        for name, values in derived.derive({name: [one[name] for one in people] for name in derived.SOURCES}).items():
            for one, value in zip(people, values.tolist(), strict=True):
                one[name] = value
        for profile in Profile.objects.bulk_create(Profile(**one, **PROFILE_DEFAULTS) for one in people):
            pipeline.geoadd("baseline:geo", (profile.longitude, profile.latitude, profile.pk))
        pipeline.execute()


def recommendations(batches: Batches) -> None:
    keys, pipeline = profile_keys(), get_bulk_client().pipeline(transaction=False)
    for rows in batches:
        for person, model, candidate, score in rows:
            pipeline.zadd(f"baseline:{model}:{keys[person]}", {str(keys[candidate]): float(score)})
        pipeline.execute()


def decisions(batches: Batches) -> None:
    """Unlike the product's, it neither finds answered likes nor makes matches."""
    keys, verdicts = profile_keys(), {"like": Verdict.LIKE, "pass": Verdict.PASS, "seen": Verdict.SEEN}
    for rows in batches:
        Decision.objects.bulk_create(
            Decision(
                viewer_id=keys[viewer],
                candidate_id=keys[candidate],
                verdict=verdicts[decision],
                awaiting=decision == "like",
                at=datetime.fromisoformat(at),
                **DECISION_DEFAULTS,
            )
            for viewer, candidate, decision, at in rows
        )


def matches(batches: Batches) -> None:
    """Unlike the product's, it does not write the changes from which apps learn of a match."""
    keys = profile_keys()
    for rows in batches:
        pairs = [(sorted((keys[one], keys[other])), datetime.fromisoformat(at)) for one, other, at in rows]
        with transaction.atomic():
            made = Match.objects.bulk_create(
                Match(low_id=low, high_id=high, created_at=at) for (low, high), at in pairs
            )
            ways = [(m, *way) for m in made for way in ((m.low_id, m.high_id), (m.high_id, m.low_id))]
            MatchSide.objects.bulk_create(
                MatchSide(match_id=m.pk, owner_id=one, other_id=other, created_at=m.created_at)
                for m, one, other in ways
            )
            Decision.objects.bulk_create(
                Decision(
                    viewer_id=one,
                    candidate_id=other,
                    verdict=Verdict.LIKE,
                    awaiting=False,
                    at=m.created_at,
                    **DECISION_DEFAULTS,
                )
                for m, one, other in ways
            )


def blocks(batches: Batches) -> None:
    """Unlike the product's, it ends no matches."""
    keys = profile_keys()
    for rows in batches:
        Block.objects.bulk_create(
            Block(blocker_id=keys[one], blocked_id=keys[other], created_at=datetime.fromisoformat(at))
            for one, other, at in rows
        )


def messages(batches: Batches) -> None:
    """Unlike the product's, it keeps no unread counts, last messages or changes."""
    keys = profile_keys()
    match_of = {(low, high): pk for low, high, pk in Match.objects.values_list("low", "high", "pk")}
    numbers = count()
    for rows in batches:
        Message.objects.bulk_create(
            Message(
                match_id=match_of[min(keys[sender], keys[recipient]), max(keys[sender], keys[recipient])],
                sender_id=keys[sender],
                client_id=str(next(numbers)),
                text=text,
                created_at=datetime.fromisoformat(at),
            )
            for sender, recipient, text, at in rows
        )


def main(kind: str, path: str) -> None:
    load = {loader.__name__: loader for loader in (profiles, recommendations, decisions, matches, blocks, messages)}[
        kind
    ]
    with Path(path).open(newline="", encoding="utf-8") as file:
        reader = csv.reader(file)
        next(reader)
        load(iter(lambda: list(islice(reader, BATCH)), []))


if __name__ == "__main__":
    main(*sys.argv[1:])
