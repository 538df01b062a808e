"""Puts the manifest's hash in every entrant's hands at the close, where the organiser cannot change it."""

from matching.chat.notifications import notify
from raffles.models import Draw, Entrant

PAGE = 1000


def notify_page(raffle_id: int, after: str) -> tuple[list[int], str]:
    """Notify the members among the next entrants. Returns the entrants to e-mail, and the pseudonym to go on from."""
    slug, digest = Draw.objects.values_list("raffle__slug", "manifest_sha256").get(pk=raffle_id)
    # Those without tickets too: having been left out is worth knowing.
    following = Entrant.objects.filter(raffle=raffle_id, pseudonym__gt=after, erased=False).order_by("pseudonym")
    page = list(following.values_list("pk", "pseudonym", "profile", "email", "profile__email")[:PAGE])
    members = [profile for _, _, profile, _, _ in page if profile]
    notify(members, "raffle_closed", str(raffle_id), {"raffle": slug, "manifest_sha256": digest})
    return [pk for pk, _, _, *addresses in page if any(addresses)], page[-1][1] if len(page) == PAGE else ""
