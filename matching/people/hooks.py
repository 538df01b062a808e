from typing import Any

from django.db import transaction

from cmb import indexes, personal_data
from cmb.events import Delivery, batch_subscriber, subscriber
from cmb.indexes import Index
from cmb.redis.client import get_bulk_client, get_client
from matching.people import (
    checks,  # noqa: F401
    geo,
    identities,
    indexing,
    photos,
    webhooks,  # noqa: F401
)
from matching.people.api.serializers import ExportedProfileSerializer, MeSerializer
from matching.people.attributes import answers, dealbreakers, definitions
from matching.people.events import (
    AttributesChanged,
    Changed,
    Erased,
    Joined,
    LinkFound,
    MemberEvent,
    PhotoRemoved,
    PlanEdited,
    PlansChanged,
    ProfilesLoaded,
    Repacked,
    Returned,
)
from matching.people.models import IdentityHash, Membership, Photo, Profile
from matching.people.plans import memberships

indexes.register(Index("geo index", geo.VERSION, geo.KEYS, indexing.rebuild))
personal_data.exporter("plan", Membership, shape=memberships.Described | None)(memberships.describe)
personal_data.eraser("plan", Membership)(memberships.erase)
personal_data.not_exported(IdentityHash, because="Keyed hashes would tell the member nothing.")
personal_data.not_erased(IdentityHash, because="Blocks and bans follow a person by them.")


@batch_subscriber(indexing.SUBSCRIBER, Joined, Changed, Returned, Erased, Repacked, writes_index=True)  # type: ignore[arg-type]
def index_members(changes: list[MemberEvent | Repacked]) -> None:
    members = (change.profiles if isinstance(change, Repacked) else [change.profile] for change in changes)
    indexing.reindex(get_client(), list(set().union(*members)))


@subscriber("people.repack", AttributesChanged, delivery=Delivery.IN_TRANSACTION)
def repack(_: AttributesChanged) -> None:
    dealbreakers.refresh_everyone()


@subscriber("people.index_attributes", AttributesChanged, writes_index=True)
def index_attributes(_: AttributesChanged) -> None:
    """Those who have answered nothing are not repacked, yet the index must say so in the new layout."""
    indexing.reindex(get_bulk_client(), range(1, indexing.last_profile_id() + 1))


@subscriber("people.limit_dealbreakers", PlansChanged, PlanEdited)  # type: ignore[arg-type]
def limit_dealbreakers(change: PlansChanged | PlanEdited) -> None:
    dealbreakers.refresh(change.profiles if isinstance(change, PlansChanged) else dealbreakers.holders())


@subscriber(indexing.LOAD_SUBSCRIBER, ProfilesLoaded, writes_index=True)
def index_loaded(loaded: ProfilesLoaded) -> None:
    indexing.reindex(get_bulk_client(), range(loaded.first, loaded.last + 1))


@subscriber("people.delete_photo_files", PhotoRemoved)
def delete_photo_files(removed: PhotoRemoved) -> None:
    photos.delete_files(removed.key)


@subscriber("people.announce_links", LinkFound)
@transaction.atomic
def announce_links(found: LinkFound) -> None:
    identities.announce_links([found.profile])


@personal_data.exporter("profile", Photo, shape=ExportedProfileSerializer())
def export_profile(member: int) -> dict[str, Any]:
    profile = Profile.objects.get(pk=member)
    more = {name: getattr(profile, name) for name in ("external_id", "created_at", "last_active")}
    more["retired_attributes"] = answers.retired(profile, definitions.current())
    return {**MeSerializer(profile).data, **more}


@personal_data.eraser("geo index")
def erase_from_index(member: int) -> None:
    indexing.reindex(get_bulk_client(), [member])
