"""Invented raffles for the demo: one that is open, and two that have been drawn."""

import random
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

from django.utils import timezone

from cmb.errors import DomainError
from raffles.entries import disqualification, earning
from raffles.lifecycle import audit, draws, schedule
from raffles.loading.uploads import Upload
from raffles.models import Kind, Raffle, Reason, SourceKind
from raffles.prizes import awards

SECRET_CODE = "espresso"
ENTRANTS = 60
RULES = "This raffle is invented for the demo, and its prizes do not exist.\nNo purchase is needed. One prize a person."


def create_demo_raffles(profile_ids: Sequence[int]) -> Raffle:
    """Enter the first of these members, and return the open raffle."""
    _finish(_run("concert-tickets", "Concert tickets (invented)", "Two seats", SourceKind.SECRET, profile_ids))
    raffle = _run("coffee-for-a-year", "Coffee for a year (invented)", "Coffee", SourceKind.DRAND, profile_ids)
    guests = "".join(f"guest-{number},street-fair,{number % 5}\n" for number in range(1, 10))  # One weight is 0.
    Upload("invented-guests.csv", f"bundle,trigger,weight\n{guests}".encode(), add_triggers=True).load(
        raffle, audit.SYSTEM
    )
    return raffle


def give_prizes(profile_ids: Sequence[int]) -> None:
    """A raffle that all three of its entrants have won, so that there is a prize to claim."""
    raffle = _run("picnic", "Picnic by the river (invented)", "A hamper", SourceKind.SECRET, profile_ids[:3])
    _draw(raffle)


def _draw(raffle: Raffle) -> None:
    """It ran for a fortnight."""
    now = timezone.now()
    Raffle.objects.filter(pk=raffle.pk).update(opens_at=now - timedelta(days=14), closes_at=now)
    raffle.audit.update(at=now - timedelta(days=14))
    draws.draw(raffle.pk, audit.SYSTEM)


def _finish(raffle: Raffle) -> None:
    """One winner has claimed, and one has declined."""
    _draw(raffle)
    first, second, *_ = raffle.awards.order_by("pk")
    awards.claim([first], "1 Invented Street")
    disqualification.rule_on_person(second.entrant, audit.SYSTEM, reason=Reason.DECLINED)


def _run(slug: str, title: str, prize: str, source_kind: SourceKind, profile_ids: Sequence[int]) -> Raffle:
    now = timezone.now()
    raffle = Raffle.objects.create(
        slug=slug,
        title=title,
        description=f"The secret code of this demo is “{SECRET_CODE}”.",
        rules=RULES,
        timezone="Europe/Lisbon",
        opens_at=now,
        closes_at=now + timedelta(days=30),
        cap=100,
        alternates=5,
        source_kind=source_kind,
    )
    raffle.prizes.create(name=prize)
    raffle.prizes.create(name="A mug", quantity=2)
    raffle.triggers.create(key="join", label="Accept the rules", weight=1, mandatory=True)
    raffle.triggers.create(key="daily", label="Come back today", kind=Kind.DAILY, weight=2)
    raffle.triggers.create(key="podcast", label="Type the podcast's code", kind=Kind.CODE, weight=5, code=SECRET_CODE)
    raffle.triggers.create(key="friend", label="Bring a friend", kind=Kind.REFERRAL, weight=10)
    raffle.triggers.create(key="profile", label="Add a bio and a photo", kind=Kind.PROFILE_COMPLETED, weight=5)
    raffle.triggers.create(key="match", label="Make a match", kind=Kind.FIRST_MATCH, weight=25)
    raffle = schedule.publish(raffle.pk, audit.SYSTEM)
    chance = random.Random(slug)
    for profile_id in profile_ids[:ENTRANTS]:
        for key in ["join", "daily", "profile"][: chance.randint(1, 3)]:
            with suppress(DomainError):  # Not everyone's profile is complete.
                earning.enter(raffle, profile_id, key)
    return raffle
