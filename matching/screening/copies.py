"""The same or nearly the same text on several people's profiles."""

from collections import Counter
from collections.abc import Iterable

from cmb.sql import Statement
from matching.people import identities
from matching.people.models import Profile, Status
from matching.screening import fingerprints
from matching.screening.checks import Text
from matching.screening.models import Fingerprint

# Two people may well quote the same line.
COPIED_FROM = 2
# Of each fingerprint's owners, so that an advertisement on a million profiles costs no more to check.
_MOST_OWNERS = 20
_owners = Statement(
    " UNION ALL ".join(
        f"SELECT profile_id FROM (SELECT profile_id FROM screening_fingerprint WHERE value = :band_{name}"
        f" AND profile_id <> :author ORDER BY profile_id LIMIT {_MOST_OWNERS}) {name}"
        for name in "abcdefghijkl"[: fingerprints.BANDS]
    )
)
_stored = Statement("SELECT value FROM screening_fingerprint WHERE profile_id = :member")


def check(text: Text) -> str | None:
    """The earlier profiles are left alone: else copying someone's words would hide them."""
    bands = _fingerprints(text)
    if not bands:
        return None
    named = {f"band_{name}": band for name, band in zip("abcdefghijkl", bands, strict=True)}
    shared = Counter(owner for (owner,) in _owners.rows(author=text.author, **named))
    others = {owner for owner, count in shared.items() if count >= fingerprints.ALIKE_FROM}
    others -= set(identities.accounts_of(text.author)) if others else set()
    if not others or _came_first(text.author, bands, others):
        return None
    if len(others) >= COPIED_FROM or Profile.objects.filter(pk__in=others, status=Status.BANNED).exists():
        return "It is much like the text of other profiles."
    return None


def remember(member: int, texts: Iterable[Text]) -> None:
    """Unchanged fingerprints keep their rows, whose order tells who wrote a text first."""
    present = {band for text in texts for band in _fingerprints(text)}
    before = {band for (band,) in _stored.rows(member=member)}
    if before - present:
        Fingerprint.objects.filter(profile=member, value__in=before - present).delete()
    Fingerprint.objects.bulk_create(Fingerprint(profile_id=member, value=band) for band in present - before)


def _came_first(author: int, bands: list[int], others: set[int]) -> bool:
    alike = Fingerprint.objects.filter(value__in=bands, profile__in=[author, *others])
    return alike.order_by("pk").values_list("profile", flat=True).first() == author


def _fingerprints(text: Text) -> list[int]:
    """Everyone shares the questions of prompts."""
    return [] if text.recipient or text.field == "question" else fingerprints.of(text.text)
