"""What this app publishes. Ids are primary keys."""

from cmb.events import Event


class DemoSeeded(Event, frozen=True, tag="demo.seeded"):
    """The demo's people exist, and other apps may add their part."""

    profiles: tuple[int, ...]
