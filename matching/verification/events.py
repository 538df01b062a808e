"""What this app publishes. Ids are primary keys."""

from cmb.events import Event
from matching.people.events import MemberEvent


class PhoneCodeRequested(Event, frozen=True, tag="phone.code_requested"):
    code: int


class PhoneVerified(MemberEvent, frozen=True, tag="phone.verified"):
    """They proved a number, their first or another."""


class SelfieDecided(MemberEvent, frozen=True, tag="selfie.decided"):
    selfie: int
    approved: bool
