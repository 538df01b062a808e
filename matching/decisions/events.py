"""What this app publishes. Ids are primary keys."""

from cmb.events import Event


class Liked(Event, frozen=True, tag="like.sent"):
    liker: int
    liked: int


class LikeWithdrawn(Event, frozen=True, tag="like.withdrawn"):
    liker: int
    liked: int


class LookingAgain(Event, frozen=True, tag="decisions.looking_again"):
    """Some people whom the viewer skipped or passed may be dealt again."""

    viewer: int


class PassUndone(Event, frozen=True, tag="pass.undone"):
    viewer: int


class MatchEvent(Event, frozen=True):
    """The base of those about one match."""

    match: int


class Matched(MatchEvent, frozen=True, tag="match.made"):
    """A like was returned."""


class MatchEnded(MatchEvent, frozen=True, tag="match.ended"):
    """By an unmatch, a block or an erasure."""
