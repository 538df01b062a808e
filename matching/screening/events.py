"""What this app publishes. Ids are primary keys, and `kind` is a HoldKind."""

from cmb.events import Event


class Held(Event, frozen=True, tag="hold.opened"):
    hold: int
    profile: int
    kind: str


class HoldClosed(Event, frozen=True, tag="hold.closed"):
    """`status` is released, upheld or withdrawn."""

    hold: int
    profile: int
    kind: str
    status: str
