"""Outside models' lists are also kept in storage, from which they come back when Redis has lost them."""

from collections.abc import Iterator
from itertools import batched

from cmb.durability import copies
from cmb.redis.client import get_bulk_client
from matching.feed.models import Recommender
from matching.feed.recommendations import Recommendations, models_with_lists
from matching.people.models import Profile, Status

PREFIX = "lists-"
LISTS_PER_FRAME = 200


def name_of(model: Recommender) -> str:
    """With the time, since SQL that went back gives its id to another model."""
    return f"{PREFIX}{model.pk}-{model.created_at:%Y%m%d%H%M%S%f}"


def restore() -> None:
    client = get_bulk_client()
    for unknown in models_with_lists(client).difference(Recommender.objects.values_list("pk", flat=True)):
        Recommendations(client, unknown).clear()
    for model in Recommender.objects.filter(retired=False):
        for frame in copies.read(name_of(model)):
            members = present([person for person, _ in frame])
            Recommendations(client, model.pk).replace(one for one in frame if one[0] in members)


def renew(model: Recommender) -> None:
    """One file takes the place of every load's, without those who have been erased since."""
    copies.replace(name_of(model), _frames(Recommendations(get_bulk_client(), model.pk)))


def drop(model: Recommender) -> None:
    copies.delete(copies.files_of(name_of(model)))


def present(people: list[int]) -> set[int]:
    """Those of them who are members."""
    members = Profile.objects.exclude(status=Status.DELETED).values_list("pk", flat=True)
    return {pk for some in batched(people, 10_000, strict=False) for pk in members.filter(pk__in=some)}


def _frames(lists: Recommendations) -> Iterator[copies.Frame]:
    for people in batched(lists.owners(), LISTS_PER_FRAME, strict=False):
        yield [(person, lists.read(person).tolist()) for person in present(list(people))]
