"""The checks of texts and addresses that are built in."""

from contextlib import suppress

from disposable_email_domains import blocklist
from redis import RedisError

from cmb.redis.client import get_client
from matching.screening import checks, contact_details, fingerprints, pasting
from matching.screening.checks import Text

CONTACT_DETAILS = "contact_details"
# How many people may get a like text in a day, and how many may get contact details before they have written.
MOST_PASTED, MOST_WITH_DETAILS = 4, 2


def check_contact_details(text: Text) -> str | None:
    """A match may be given them, so an opener is left to `check_pasting`."""
    found = text.field != "opener" and contact_details.find(text.text)
    return f"It seems to hold {found}." if found else None


def check_pasting(text: Text) -> str | None:
    if text.recipient is None:
        return None
    bands = fingerprints.of(text.text)
    has_details = text.field == "opener" and checks.is_on(CONTACT_DETAILS) and bool(contact_details.find(text.text))
    if bands or has_details:
        with suppress(RedisError):  # Messages must flow while Redis is down.
            earlier = pasting.note(get_client(), text.author, text.recipient, bands, has_details=has_details)
            if earlier.alike >= MOST_PASTED:
                return "You sent much the same text to several people today."
            if earlier.with_details >= MOST_WITH_DETAILS:
                return "You sent contact details to several people who have not written to you."
    return None


def check_throwaway(address: str) -> str | None:
    labels = address.rpartition("@")[2].lower().rstrip(".").split(".")
    if any(".".join(labels[start:]) in blocklist for start in range(len(labels) - 1)):
        return "Throwaway addresses cannot be used. Use one that you will keep."
    return None
