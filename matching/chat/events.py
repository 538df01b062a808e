"""What this app publishes. Ids are primary keys."""

from cmb.events import Event


class MessageSent(Event, frozen=True, tag="message.sent"):
    message: int
    match: int
    sender: int
    recipient: int


class MessageRetracted(Event, frozen=True, tag="message.retracted"):
    """Its sender took it back."""

    message: int
    match: int
    sender: int
    recipient: int


class Notified(Event, frozen=True, tag="notifications.added"):
    """These entered their owners' inboxes."""

    notifications: tuple[int, ...]
    kind: str
