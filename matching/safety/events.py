"""What this app publishes. Ids are primary keys."""

from cmb.events import Event


class Reported(Event, frozen=True, tag="member.reported"):
    report: int
    reporter: int
    reported: int
    reason: str


class Sanctioned(Event, frozen=True, tag="member.sanctioned"):
    """A warning, a suspension or a ban, or the end of one. `kind` is a SanctionKind."""

    sanction: int
    profile: int
    kind: str


class BarChanged(Event, frozen=True, tag="member.bar_changed"):
    """A ban or a suspension has just shut the member out, or let them in again."""

    profile: int
    barred: bool


class AppealAnswered(Event, frozen=True, tag="appeal.answered"):
    appeal: int
    profile: int
    granted: bool
