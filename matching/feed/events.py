"""What this app publishes. Ids are primary keys."""

from datetime import datetime

from cmb.events import Event


class Swiped(Event, frozen=True, tag="feed.swiped"):
    """A new like or pass has left the viewer's deck. It is published after the commit, unless Redis is down."""

    viewer: int
    liked: bool


class ListsRanLow(Event, frozen=True, tag="feed.lists_ran_low"):
    """A deal reached the end of these models' lists for the viewer, or found none."""

    viewer: int
    models: tuple[int, ...]


class FeedRanDry(Event, frozen=True, tag="feed.ran_dry"):
    """A first page was empty. `reason` is its `empty_reason`."""

    viewer: int
    reason: str


class ModelRetired(Event, frozen=True, tag="feed.model_retired"):
    model: int


class SplitEnded(Event, frozen=True, tag="feed.split_ended"):
    """A split has stopped, or its count has started again. `weights` has each model's name and weights in A and B."""

    started_at: datetime
    percent: int
    seed: int
    weights: tuple[tuple[str, float, float], ...]
    ending: str
