"""Two-letter country codes. Settings import this, so it uses none of them."""

from phonenumbers import SUPPORTED_REGIONS

from cmb.errors import invalid_choice

WITH_PHONE_NUMBERS = frozenset(SUPPORTED_REGIONS)
# ISO 3166-1, and the three further codes that phones use (AC, TA and XK).
COUNTRIES = WITH_PHONE_NUMBERS | {"AQ", "BV", "GS", "HM", "PN", "TF", "UM"}
EXPECTED = "a country's two-letter ISO code, such as US or GB"


def validate_country(code: str) -> None:
    if code not in COUNTRIES:
        raise invalid_choice(f"Use {EXPECTED}.")
