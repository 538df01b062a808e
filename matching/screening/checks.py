"""The checks. Each returns why something should be held, in words that its author will read, or None."""

import logging
from collections.abc import Callable
from typing import NamedTuple

from django.conf import settings
from django.db import DatabaseError

from cmb.hooks import Registry
from matching.people.models import Photo

logger = logging.getLogger(__name__)


class Text(NamedTuple):
    """`field` is name, bio, question, answer, attributes.KEY, note or opener. The last two have a recipient.

    An opener is a message to a match who has not written yet. No other message is screened.
    """

    author: int
    field: str
    text: str
    recipient: int | None = None


TEXT_CHECKS: Registry[Callable[[Text], str | None]] = Registry("checks of text")
PHOTO_CHECKS: Registry[Callable[[Photo], str | None]] = Registry("checks of photos")
# These refuse a new account's address, and hold nothing.
ADDRESS_CHECKS: Registry[Callable[[str], str | None]] = Registry("checks of e-mail addresses")
# These watch what a member does, and are in no registry.
REPORTS, BURSTS = "reports", "bursts"


def is_on(name: str) -> bool:
    return name not in settings.CHECKS_OFF


def reasons[T](checks: Registry[Callable[[T], str | None]], subject: T) -> str:
    """Empty if it passes. A check that raises is logged and passed, so that a service's outage hides nobody."""
    found = []
    for name in filter(is_on, checks):
        try:
            found.append(checks[name](subject))
        except DatabaseError:
            raise
        except Exception:
            logger.exception("The check %s failed", name)
    return " ".join(filter(None, found))
