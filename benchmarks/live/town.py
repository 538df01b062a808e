"""Invented couples who have matched."""

from collections.abc import Sequence
from datetime import date
from itertools import batched

from django.db import connection, transaction
from django.utils import timezone

from benchmarks.live.clients import Couple
from cmb.sql import timestamp
from matching.chat.models import Message
from matching.decisions.matches import insert_matches
from matching.decisions.models import Match
from matching.people import tokens
from matching.people.models import Profile, Token
from matching.people.preferences import GENDERS


def invent_couples(count: int) -> list[Couple]:
    usual = {"name": "Invented", "birth_date": date(1990, 1, 1), "latitude": 40.7, "longitude": -74.0}
    usual |= {"gender": GENDERS["woman"], "seeks": GENDERS["woman"]}
    people = [Profile(**usual) for _ in range(2 * count)]
    for person in people:
        person.fill_derived()
    with transaction.atomic():
        Profile.objects.bulk_create(people, batch_size=500)
        now = timezone.now()
        made = insert_matches(
            {(one.pk, other.pk): (timestamp(now), None) for one, other in batched(people, 2, strict=True)}
        )
        rows = Match.objects.filter(pk__in=made).values_list("public_id", "low", "high")
        couples = [Couple(match, tokens.issue(low), tokens.issue(high)) for match, low, high in rows]
        Token.objects.update(last_used=now)
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE people_profile, people_token, decisions_match")
    return couples


def count_messages(couples: Sequence[Couple]) -> int:
    return Message.objects.filter(match__public_id__in=[couple.match for couple in couples]).count()
