import zoneinfo
from datetime import date
from functools import cache

from django.core.exceptions import ValidationError

from matching.people.preferences import OLDEST, YOUNGEST, age, day_number, today


@cache
def time_zones() -> frozenset[str]:
    return frozenset(zoneinfo.available_timezones() - {"localtime", "Factory"})


def validate_time_zone(name: str) -> None:
    if name not in time_zones():
        raise ValidationError("Use an IANA time zone, such as America/New_York.")


def validate_adult(birth_date: date) -> None:
    if not YOUNGEST <= age(day_number(birth_date), today()) <= OLDEST:
        raise ValidationError(f"Members are {YOUNGEST} to {OLDEST} years old.")
