"""What this app publishes. Ids are primary keys."""

from cmb.events import Event


class MemberEvent(Event, frozen=True):
    """The base of those about one member."""

    profile: int


class Joined(MemberEvent, frozen=True, tag="member.joined"):
    """Someone signed up."""


class Changed(MemberEvent, frozen=True, tag="member.changed"):
    """Their profile, photos, preferences or status changed."""


class CardChanged(MemberEvent, frozen=True, tag="member.card_changed"):
    """What others see of them changed. A move, a preference or a pause is no such change."""

    by_hold: bool = False  # A hold began or ended, and what they wrote is as it was.


class SignedOut(MemberEvent, frozen=True, tag="member.signed_out"):
    """Some or all of their tokens were revoked."""


class Erased(MemberEvent, frozen=True, tag="member.erased"):
    """Their account was deleted. The ids are those that it had, which erasure replaces."""

    public_id: str
    external_id: str


class Returned(MemberEvent, frozen=True, tag="member.returned"):
    """They are back after a fortnight or more."""


class ProfilesLoaded(Event, frozen=True, tag="profiles.loaded"):
    """A file created or changed profiles in this range of ids. None of them has an event of its own."""

    first: int
    last: int


class AttributesChanged(Event, frozen=True, tag="attributes.changed"):
    """A file changed the definitions. Members' shown answers have been brought into line with them."""


class PlansChanged(Event, frozen=True, tag="plans.changed"):
    """These members were given a plan, or theirs has ended."""

    profiles: tuple[int, ...]


class PlanEdited(Event, frozen=True, tag="plan.edited"):
    """Staff added, changed or deleted a plan."""


class Repacked(Event, frozen=True, tag="profiles.repacked"):
    """The definitions or a plan changed how these members' answers and dealbreakers are packed."""

    profiles: tuple[int, ...]


class PhotoRemoved(Event, frozen=True, tag="photo.removed"):
    key: str
    by_staff: bool = False


class AccountsLinked(Event, frozen=True, tag="accounts.linked"):
    """One more account turned out to be this person's. These are all of theirs."""

    accounts: tuple[int, ...]


class LinkFound(MemberEvent, frozen=True, tag="accounts.link_found"):
    """A migration found that this account's owner has others."""
