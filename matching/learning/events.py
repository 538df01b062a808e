"""What this app publishes. Ids are primary keys."""

from cmb.events import Event


class WentLive(Event, frozen=True, tag="vectors.went_live"):
    version: int


class RolledBack(Event, frozen=True, tag="vectors.rolled_back"):
    """`version` is live again."""

    version: int


class TableReleased(Event, frozen=True, tag="vectors.table_released"):
    """A version no longer needs this table of vectors."""

    table: str
