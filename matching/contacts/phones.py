"""Reading phone numbers as address books hold them."""

import re
from functools import cache

import phonenumbers
from django.conf import settings
from phonenumbers import PhoneNumber, PhoneNumberFormat, PhoneNumberType, ValidationResult

from cmb.countries import WITH_PHONE_NUMBERS

_WRITTEN = re.compile(
    r"""(?:tel:)?(?P<number>[+(\d][\d\s()./+\u2010-\u2015-]{6,})
    # An extension, or pauses and the keys to press after them.
    (?P<extension>(?:[,;#~xpw]|e?xtn?|extensi[oó]n|int|ramal|poste|anexo|доб)(?:[\d\s,;#*.:=()pwx-]|ext)*)?""",
    re.VERBOSE | re.IGNORECASE,
)
# By country code: national numbers from before a change of plan, and what they became.
_RENUMBERED = {
    52: (r"(?:(?:52)?1|01|04[45])(\d{10})", r"\1"),  # Mexico dropped its mobile and long-distance prefixes.
    55: (r"(\d\d)([6-9]\d{7})", r"\g<1>9\2"),  # Brazil's mobiles gained a ninth digit.
    57: (r"([124-8]\d{7})", r"60\1"),  # Colombia's fixed lines.
    84: (r"16([2-9]\d{7})", r"3\1"),  # Vietnam's 016x mobiles.
    229: (r"(\d{8})", r"01\1"),  # Benin.
}
# In digits. Argentina's mobiles are dialled locally as 15 and eight more.
LONGEST_LOCAL_NUMBER = 10
LONGEST_LOCAL_FIXED_LINE = 8


def read_phone(text: str, country: str) -> str | None:
    """The number in E.164, "" if it lacks its area code and so names nobody, or None if it is no phone number."""
    if not (written := _WRITTEN.fullmatch(text)):
        return None
    dialled, region = written["number"].rstrip("(.- "), _region(country)
    if (number := _parse(dialled, region)) is None:
        return None
    if _is_local(number, dialled, region):
        return ""
    number = _renumbered(number)
    if not phonenumbers.is_possible_number(number):
        return None
    return phonenumbers.format_number(number, PhoneNumberFormat.E164)


def _region(country: str) -> str:
    """Profiles stored before codes were checked may hold any two letters, and UK is the usual slip."""
    country = "GB" if country == "UK" else country
    return country if country in WITH_PHONE_NUMBERS else settings.DEFAULT_COUNTRY


def _parse(text: str, region: str | None) -> PhoneNumber | None:
    try:
        return phonenumbers.parse(text, region)
    except phonenumbers.NumberParseException:
        return None


def _renumbered(number: PhoneNumber) -> PhoneNumber:
    if (change := _RENUMBERED.get(number.country_code or 0)) and not phonenumbers.is_valid_number(number):
        old, new = change
        if found := re.fullmatch(old, phonenumbers.national_significant_number(number)):
            current = _parse(f"+{number.country_code}{found.expand(new)}", None)
            if current and phonenumbers.is_valid_number(current):
                return current
    return number


def _is_local(number: PhoneNumber, dialled: str, region: str) -> bool:
    length = phonenumbers.is_possible_number_with_reason(number)
    if length == ValidationResult.IS_POSSIBLE_LOCAL_ONLY:
        # No subscriber's number starts with 0 or 1, so such digits alone are an id.
        is_id = dialled.isdecimal() and dialled[0] in "01"
        return not (is_id or phonenumbers.is_valid_number_for_region(number, region))
    digits = phonenumbers.normalize_digits_only(dialled)
    if "+" in dialled or digits.startswith("0"):
        return False
    if length == ValidationResult.TOO_SHORT and not dialled.isdecimal():
        return True
    # The length does not always tell: in Brazil or Germany, a local number is as long as some whole ones.
    kind = phonenumbers.number_type(number) if len(digits) <= LONGEST_LOCAL_NUMBER else None
    may_be_local = kind == PhoneNumberType.UNKNOWN or (
        kind == PhoneNumberType.FIXED_LINE and len(digits) <= LONGEST_LOCAL_FIXED_LINE
    )
    if not may_be_local or not (area := _an_area_code(region)):
        return False
    completed = _parse(area + digits, region)
    return completed is not None and phonenumbers.is_valid_number(completed)


@cache
def _an_area_code(region: str) -> str:
    """With its trunk prefix. Empty where numbers are always dialled whole."""
    example = phonenumbers.example_number_for_type(region, PhoneNumberType.FIXED_LINE)
    if example is None or not (length := phonenumbers.length_of_geographical_area_code(example)):
        return ""
    trunk = phonenumbers.ndd_prefix_for_region(region, True) or ""
    return trunk + phonenumbers.national_significant_number(example)[:length]
