"""What this app publishes. Ids are primary keys."""

from cmb.events import Event


class ContactsChanged(Event, frozen=True, tag="contacts.changed"):
    profile: int
