"""A raffle's stored words, as its public page shows them. The audit trail itself stays in English."""

import re

from django.utils.translation import gettext, gettext_noop, pgettext_lazy

DRAND_SOURCE = gettext_noop("drand quicknet round {round}, due {due}")
PUBLIC_SOURCE = gettext_noop("{description}, due {due}")
SECRET_SOURCE = gettext_noop("a secret whose SHA-256 is {sha256}")

# Stored rows are recognised by these sentences, so a reworded one leaves older rows in English.
PUBLISHED = gettext_noop("The draw will use {source}.")
EXTENDED = gettext_noop(
    "It was to close at {old_close} and use {old_source}. It now closes at {close} and uses {source}."
)
CLOSED = gettext_noop("The manifest's SHA-256 is {sha256}.")
DRAWN = gettext_noop("The value is {value} ({check}).")
UNHELD = gettext_noop("No alternate is left for: {prizes}.")
_DETAILS = {
    "published": PUBLISHED,
    "extended": EXTENDED,
    "closed": CLOSED,
    "drawn": DRAWN,
    "prizes without a winner": UNHELD,
}

_WORDS = {
    "draft": pgettext_lazy("raffle", "draft"),
    "scheduled": pgettext_lazy("raffle", "scheduled"),
    "open": pgettext_lazy("raffle", "open"),
    "closed": pgettext_lazy("raffle", "closed"),
    "drawn": pgettext_lazy("raffle", "drawn"),
    "cancelled": pgettext_lazy("raffle", "cancelled"),
    "published": pgettext_lazy("raffle", "published"),
    "opened": pgettext_lazy("raffle", "opened"),
    "extended": pgettext_lazy("raffle", "extended"),
    "spot prize": pgettext_lazy("raffle", "spot prize"),
    "prizes without a winner": pgettext_lazy("raffle", "prizes without a winner"),
    "verified": pgettext_lazy("random value", "verified"),
    "unverified": pgettext_lazy("random value", "unverified"),
    "fraud": pgettext_lazy("reason for a removal", "fraud"),
    "duplicate": pgettext_lazy("reason for a removal", "duplicate"),
    "ineligible": pgettext_lazy("reason for a removal", "ineligible"),
    "broke_rules": pgettext_lazy("reason for a removal", "broke rules"),
    "declined": pgettext_lazy("reason for a removal", "declined"),
    "banned": pgettext_lazy("reason for a removal", "banned"),
    "withdrawn": pgettext_lazy("reason for a removal", "withdrawn"),
    "unclaimed": pgettext_lazy("reason for a removal", "unclaimed"),
}


def word(stored: str) -> str:
    """For a state, a public action, the check of a value, or a reason."""
    return str(_WORDS.get(stored, stored))


def source(english: str) -> str:
    for sentence in (DRAND_SOURCE, PUBLIC_SOURCE, SECRET_SOURCE):
        if parts := _parts(sentence, english):
            return gettext(sentence).format_map(parts)
    return english


def detail(action: str, english: str) -> str:
    """Of a public audit row. What staff wrote stays as it is."""
    if action not in _DETAILS or not (parts := _parts(_DETAILS[action], english)):
        return english
    for name, translate in (("source", source), ("old_source", source), ("check", word)):
        if name in parts:
            parts[name] = translate(parts[name])
    return gettext(_DETAILS[action]).format_map(parts)


def _parts(sentence: str, text: str) -> dict[str, str]:
    found = re.fullmatch(re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>.+)", re.escape(sentence)), text, re.DOTALL)
    return found.groupdict() if found else {}
