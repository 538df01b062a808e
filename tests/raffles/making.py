"""Invented raffles for tests."""

from datetime import timedelta
from io import StringIO

from django.core.management import call_command
from django.utils import timezone

from raffles.lifecycle import draws, schedule
from raffles.models import Raffle
from raffles.tickets import indexing

# A real round of drand's quicknet, signed at 2023-08-23 15:59:24 UTC.
ROUND = 1000
SIGNATURE = "b44679b9a59af2ec876b1a6b1ad52ea9b1615fc3982b19576350f93447cb1125e342b73a8dd2bacbe47e4b6b63ed5e39"
RANDOMNESS = "fe290beca10872ef2fb164d2aa4442de4566183ec51c56ff3cd603d930e54fdd"

USUAL_TRIGGERS = {"join": {}, "friend": {"kind": "referral", "weight": 3}}


def draft(slug="spring", *, triggers=USUAL_TRIGGERS, prizes=("Bicycle",), **fields):
    now = timezone.now()
    usual = {"title": slug.title(), "rules": "Invented.", "source_kind": "secret", "alternates": 2}
    raffle = Raffle.objects.create(
        slug=slug, **usual | {"opens_at": now, "closes_at": now + timedelta(days=9)} | fields
    )
    for name in prizes:
        raffle.prizes.create(name=name)
    for key, options in triggers.items():
        raffle.triggers.create(key=key, label=key.title(), **options)
    return raffle


def open_raffle(slug="spring", **options):
    return schedule.publish(draft(slug, **options).pk, "test")


def close(raffle):
    Raffle.objects.filter(pk=raffle.pk).update(closes_at=timezone.now())
    return draws.close_if_due(raffle.pk)


def finish(raffle):
    """Close and draw a raffle whose source is a secret."""
    close(raffle)
    draws.draw(raffle.pk, "test")
    return Raffle.objects.get(pk=raffle.pk)


def enter(member, trigger="join", slug="spring", **more):
    return member.post(f"raffles/{slug}/entries/", {"trigger": trigger, **more})


def refusal(response):
    return response.status_code, response.json()["error"]["code"]


def stored(raffle):
    """Entries and tickets, as the set store has them."""
    return indexing.sets_of(Raffle.objects.get(pk=raffle.pk)).totals()


def load(folder, text, *arguments, slug="spring", add_triggers=True):
    path = folder / "entries.csv"
    path.write_text(text, encoding="utf-8")
    said = StringIO()
    call_command(
        "load_entries", path, "--raffle", slug, *arguments, add_triggers=add_triggers, stdout=said, stderr=said
    )
    return " ".join(said.getvalue().split())
