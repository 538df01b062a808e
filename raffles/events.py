"""What this app publishes. Ids are primary keys."""

from cmb.events import Event


class RaffleWon(Event, frozen=True, tag="raffle.won"):
    """A prize was offered. A guest has no `profile`."""

    award: int
    raffle: int
    profile: int | None


class EntriesChanged(Event, frozen=True, tag="raffle.entries"):
    """Those of the raffle's entries whose ids are in this range."""

    raffle: int
    first: int
    last: int


class AddressChanged(Event, frozen=True, tag="raffle.address_changed"):
    """A guest was given an e-mail address, or a corrected one."""

    entrant: int


class RaffleClosed(Event, frozen=True, tag="raffle.closed"):
    """Its manifest was made."""

    raffle: int


class RaffleFrozen(Event, frozen=True, tag="raffle.frozen"):
    """It was closed or cancelled."""

    raffle: int


class DraftDeleted(Event, frozen=True, tag="raffle.draft_deleted"):
    raffle: int
    weights: tuple[int, ...]
