"""How webhooks name members, and what they say of their accounts."""

from cmb.webhooks.payloads import Data, webhook
from matching.people.events import Changed, Erased, Joined, MemberEvent
from matching.people.ids import ERASED_PREFIX
from matching.people.models import Profile


def members(*profile_ids: int) -> list[Data]:
    """Each one's public and external id, in the order given."""
    rows = Profile.objects.filter(pk__in=profile_ids).values_list("pk", "public_id", "external_id")
    found = {pk: _member(public_id, external_id) for pk, public_id, external_id in rows}
    return [found[pk] for pk in profile_ids]


def _member(public_id: str, external_id: str) -> Data:
    return {"id": public_id, "external_id": None if external_id.startswith(ERASED_PREFIX) else external_id}


@webhook(Joined, Changed)
def describe_member(event: MemberEvent) -> Data:
    return {"member": members(event.profile)[0]}


@webhook(Erased)
def describe_erasure(erased: Erased) -> Data:
    return {"member": _member(erased.public_id, erased.external_id)}
