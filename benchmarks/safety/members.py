"""Invented members, and sentences that resemble no others."""

from datetime import date, timedelta
from random import Random
from typing import Any

from django.utils import timezone

from matching.people.models import Profile
from matching.people.services import create_profile


def join(latitude: float, *, days_ago: int = 0, **fields: Any) -> Profile:
    """Everyone at one latitude suits everyone else there."""
    usual: dict[str, Any] = {
        "name": "Invented",
        "gender": 1,
        "seeks": 7,
        "birth_date": date(1995, 5, 5),
        "longitude": 10,
    }
    return create_profile(latitude=latitude, created_at=timezone.now() - timedelta(days=days_ago), **usual | fields)


def sentence(random: Random, words: int = 14) -> str:
    syllables = [first + second for first in "bdfhklmnprstv" for second in "aeiou"]
    return " ".join("".join(random.choices(syllables, k=random.randint(1, 3))) for _ in range(words)) + "?"
