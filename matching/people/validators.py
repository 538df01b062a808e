import zoneinfo
from datetime import date
from functools import cache

from django.core.exceptions import ValidationError

from matching.people.preferences import OLDEST, YOUNGEST, age, day_number, today

MOST_PROMPTS = 3  # Unless the attributes file says otherwise.
MOST_PROMPTS_DECLARED = 10
LONGEST_IN_PROMPT = {"question": 150, "answer": 300}


@cache
def time_zones() -> frozenset[str]:
    return frozenset(zoneinfo.available_timezones() - {"localtime", "Factory"})


def validate_time_zone(name: str) -> None:
    if name not in time_zones():
        raise ValidationError("Use an IANA time zone, such as America/New_York.")


def validate_adult(birth_date: date) -> None:
    if not YOUNGEST <= age(day_number(birth_date), today()) <= OLDEST:
        raise ValidationError(f"Members are {YOUNGEST} to {OLDEST} years old.")


def validate_prompts(prompts: object) -> None:
    def is_prompt(one: object) -> bool:
        return (
            isinstance(one, dict)
            and one.keys() == LONGEST_IN_PROMPT.keys()
            and all(isinstance(text, str) and 0 < len(text) <= LONGEST_IN_PROMPT[part] for part, text in one.items())
        )

    if not (isinstance(prompts, list) and len(prompts) <= MOST_PROMPTS_DECLARED and all(map(is_prompt, prompts))):
        parts = " and ".join(f"`{part}` (up to {most} characters)" for part, most in LONGEST_IN_PROMPT.items())
        raise ValidationError(f"Give a list of up to {MOST_PROMPTS_DECLARED} objects, each with {parts}.")
