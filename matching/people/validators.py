import zoneinfo
from datetime import date
from functools import cache

from django.core.exceptions import ValidationError

from cmb.errors import invalid_choice
from matching.people.preferences import OLDEST, YOUNGEST, age, day_number, today

MOST_PROMPTS = 3  # Unless the attributes file says otherwise.
MOST_PROMPTS_DECLARED = 10
LONGEST_IN_PROMPT = {"question": 150, "answer": 300}


def field_error(field: str, message: str, code: str) -> ValidationError:
    return ValidationError({field: ValidationError(message, code)})


def range_code(value: object, least: int | None) -> str:
    """For a value that was refused as a whole number within bounds."""
    return "invalid" if type(value) is not int else "min_value" if value < (least or 0) else "max_value"


@cache
def time_zones() -> frozenset[str]:
    return frozenset(zoneinfo.available_timezones() - {"localtime", "Factory"})


def validate_time_zone(name: str) -> None:
    if name not in time_zones():
        raise invalid_choice("Use an IANA time zone, such as America/New_York.")


def validate_adult(birth_date: date) -> None:
    if not YOUNGEST <= (years := age(day_number(birth_date), today())) <= OLDEST:
        code = "max_value" if years < YOUNGEST else "min_value"
        raise ValidationError(f"Members are {YOUNGEST} to {OLDEST} years old.", code)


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
