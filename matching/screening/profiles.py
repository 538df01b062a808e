"""Screening a profile, in the transaction that changes it, so that nothing flagged is ever on show."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta

from django.utils import timezone

from cmb.errors import NotFoundError
from cmb.sql import Statement
from matching.people import photos
from matching.people.attributes import answers, definitions
from matching.people.models import Attribute, Photo, Profile, Status
from matching.people.services import update_profile
from matching.screening import checks, copies, holds
from matching.screening.checks import Text
from matching.screening.models import Hold, HoldKind, HoldStatus

# Enough to mend a profile, and too few to hunt for a disguise that passes.
MOST_TRIES = 5
_MARKS = ".,!?"
_KINDS = (HoldKind.PROFILE, HoldKind.PHOTO)
_ON_CARD = ("name", "bio", "prompts_json", "shown_attributes_json", "photo_keys")

_card = Statement(f"SELECT {', '.join(_ON_CARD)} FROM people_profile WHERE id = :member")
_earlier = Statement(
    "SELECT id, key FROM screening_hold WHERE profile_id = :member"
    f" AND kind IN ('{HoldKind.PROFILE}', '{HoldKind.PHOTO}')"
    f" AND status IN ('{HoldStatus.OPEN}', '{HoldStatus.RELEASED}')"
)


def screen(member: int) -> None:
    """Hold what is flagged, and let go of what its author has since taken off. What was released stays so."""
    (card,) = _card.rows(member=member)
    profile = Profile(pk=member, **dict(zip(_ON_CARD, card, strict=True)))
    texts = {_key(text): text for text in texts_of(profile)}
    shown = profile.photo_keys.split()
    copies.remember(member, texts.values())
    earlier = dict(_earlier.rows(member=member))
    known = set(earlier.values())
    for key, text in texts.items():
        if key not in known and (reason := _reason_to_hold(text)):
            holds.hold(member, HoldKind.PROFILE, key, field=text.field, text=text.text, reason=reason)
    for photo in Photo.objects.filter(key__in=set(shown) - known):
        if reason := checks.reasons(checks.PHOTO_CHECKS, photo):
            holds.hold(member, HoldKind.PHOTO, photo.key, field="photos", reason=reason)
    gone = [pk for pk, key in earlier.items() if key not in texts and key not in shown]
    if gone and holds.close(Hold.objects.filter(pk__in=gone), HoldStatus.WITHDRAWN):
        if _tries(member) > MOST_TRIES:
            holds.hold_account(member, "Many versions of your profile were held today.")
        holds.release_waiting_messages(member)


def _reason_to_hold(text: Text) -> str:
    """An edit of a released text is not held for the same reason again, if its new words pass."""
    if not (reason := checks.reasons(checks.TEXT_CHECKS, text)):
        return ""
    alike = Hold.objects.filter(profile=text.author, field=text.field, reason=reason, status=HoldStatus.RELEASED)
    if not (released := {word.strip(_MARKS) for one in alike for word in one.text.split()}):
        return reason
    added = " ".join(word for word in text.text.split() if word.strip(_MARKS) not in released)
    return added and checks.reasons(checks.TEXT_CHECKS, text._replace(text=added))


def _tries(member: int) -> int:
    """At any one field, in the last day and since a moderator last released the account."""
    own = Hold.objects.filter(profile=member, closed_at__gt=timezone.now() - timedelta(days=1))
    tries = own.filter(kind__in=_KINDS, status=HoldStatus.WITHDRAWN)
    if released := own.filter(kind=HoldKind.CONDUCT, status=HoldStatus.RELEASED).order_by("closed_at").last():
        tries = tries.filter(closed_at__gt=released.closed_at)
    return max(Counter(tries.values_list("field", flat=True)).values(), default=0)


def texts_of(profile: Profile) -> Iterator[Text]:
    """All the free text that others can see."""
    written = [("name", profile.name), ("bio", profile.bio)]
    written += [part for prompt in profile.prompts for part in prompt.items()]
    if shown := json.loads(profile.shown_attributes_json):
        free = Attribute.objects.filter(kind=Attribute.Kind.TEXT, key__in=shown).values_list("key", flat=True)
        written += [(f"attributes.{key}", shown[key]) for key in free]
    return (Text(profile.pk, field, text) for field, text in written if text)


def take_off(upheld: Hold) -> None:
    """Remove the text or photo, which would otherwise be on show now that its hold is closed."""
    profile = Profile.objects.get(pk=upheld.profile_id)
    if profile.status == Status.DELETED:
        return
    if upheld.kind == HoldKind.PHOTO:
        with suppress(NotFoundError):
            photos.remove_photo(profile.pk, upheld.key, by_staff=True)
    elif upheld.field == "name":
        update_profile(profile.pk, name=profile.name[:1])
    elif upheld.field == "bio":
        update_profile(profile.pk, bio="")
    elif upheld.field.startswith("attributes."):
        own = answers.own(profile, definitions.current())["attributes"]
        update_profile(profile.pk, attributes={key: own[key] for key in own if f"attributes.{key}" != upheld.field})
    else:
        update_profile(profile.pk, prompts=[one for one in profile.prompts if one[upheld.field] != upheld.text])


def _key(text: Text) -> str:
    return hashlib.sha256(f"{text.field}:{text.text}".encode()).hexdigest()
