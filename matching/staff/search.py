"""Finding members by what staff have at hand. Every lookup reads an index."""

from django.db.models import Q, QuerySet, Value
from django.db.models.functions import Lower

from matching.people.models import Profile
from matching.people.services import owners_of
from matching.staff import names

MOST_FOUND = 200


def identified_by(text: str) -> QuerySet[Profile]:
    """By public id, id in batch files or e-mail address."""
    text = text.replace("\0", "").strip()
    if not text:
        return Profile.objects.none()
    by_id = Profile.objects.filter(Q(public_id=text.lower()) | Q(external_id=text)).values_list("pk", flat=True)
    return Profile.objects.filter(pk__in=[*by_id, *owners_of([text.lower()]).values()])


def search(text: str) -> list[int]:
    """Those whom the text identifies, or else the first of those whose name, or words of it, begin with it."""
    text = text.replace("\0", "").strip()
    if identified := list(identified_by(text).values_list("pk", flat=True)):
        return identified
    # The first also finds members of a load that no worker has indexed yet.
    return list(dict.fromkeys([*_named_from(text), *names.find(text, MOST_FOUND)]))[:MOST_FOUND]


def _named_from(start: str) -> list[int]:
    """A walk along the index from this point works under every collation, which LIKE does not."""
    following = Profile.objects.alias(key=Lower("name")).filter(key__gte=Lower(Value(start))).order_by("key")
    found = following.values_list("pk", "name")[:MOST_FOUND]
    return [pk for pk, name in found if name.lower().startswith(start.lower())]
