"""The steps of export and erasure for profiles, photos, decisions, contacts and the feed."""

from typing import Any

from cmb.personal_data import eraser, exporter
from cmb.redis.client import get_bulk_client
from matching.accounts.models import Notice, ProviderLink
from matching.contacts import services as contacts
from matching.contacts.models import ContactList
from matching.decisions.models import Decision, Match, Verdict
from matching.feed.deck import Deck
from matching.feed.models import Recommender
from matching.feed.recommendations import Recommendations
from matching.feed.seen import SeenFilter
from matching.people import indexing, photos
from matching.people.api.serializers import MeSerializer
from matching.people.models import Photo, Profile, Token
from matching.safety import sealing


@exporter("profile")
def export_profile(member: int) -> dict[str, Any]:
    profile = Profile.objects.get(pk=member)
    more = {name: getattr(profile, name) for name in ("external_id", "created_at", "last_active")}
    return {**MeSerializer(profile).data, **more}


@exporter("account")
def export_sign_ins(member: int) -> dict[str, Any]:
    return {
        "devices": list(
            Token.objects.filter(profile=member).order_by("pk").values("device", "created_at", "last_used")
        ),
        "providers": list(ProviderLink.objects.filter(profile=member).values("provider", "subject")),
    }


@exporter("decisions")
def export_decisions(member: int) -> list[dict[str, Any]]:
    made = Decision.objects.filter(viewer=member).order_by("at", "pk")
    names = {verdict.value: verdict.name.lower() for verdict in Verdict}
    return [
        {"profile": public_id, "decision": names[verdict], "note": note, "at": at}
        for public_id, verdict, note, at in made.values_list("candidate__public_id", "verdict", "note", "at")
    ]


@exporter("matches")
def export_matches(member: int) -> list[dict[str, Any]]:
    found = [
        dict(zip(("id", "profile", "created_at", "ended_at"), row, strict=True))
        for mine, theirs in (("low", "high"), ("high", "low"))
        for row in Match.objects.filter(**{mine: member}).values_list(
            "public_id", f"{theirs}__public_id", "created_at", "ended_at"
        )
    ]
    return sorted(found, key=lambda match: match["created_at"])


@exporter("contacts")
def export_contacts(member: int) -> dict[str, int]:
    """Only keyed hashes are held, which would tell the member nothing."""
    return {"count": contacts.count_contacts(member)}


@eraser("notices")
def erase_notices(member: int) -> None:
    Notice.objects.filter(profile=member).delete()


@eraser("photos")
def erase_photos(member: int) -> None:
    sealing.seal_photos(member)
    photos.discard(Photo.objects.filter(profile=member))


@eraser("decisions")
def erase_decisions(member: int) -> None:
    """Other members keep their own history, less their notes to this person, which may speak of them."""
    own = Decision.objects.filter(viewer=member)
    # A like is either awaiting or answered. Asking in these two ways spares a scan of the whole table.
    for likes in (Decision.objects.filter(awaiting=True), Decision.objects.filter(viewer__in=own.values("candidate"))):
        likes.filter(candidate=member).update(awaiting=False, note="")
    own.delete()


@eraser("contacts")
def erase_contacts(member: int) -> None:
    # The row stays, emptied: it is how mending knows to clear an older Redis's copy.
    if ContactList.objects.filter(pk=member).update(hashes=b"", upload_day=None, uploads=0):
        contacts.reindex([member])


@eraser("feed")
def erase_feed(member: int) -> None:
    client = get_bulk_client()
    indexing.reindex(client, [member])
    Deck(client, member).discard()
    SeenFilter(client, member).forget()
    for model in Recommender.objects.values_list("pk", flat=True):
        Recommendations(client, model).replace([(member, [])])
