"""Screening a profile, in the transaction that changes it, so that nothing flagged is ever on show."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta

from django.utils import timezone

from cmb.errors import NotFoundError
from matching.people import photos
from matching.people.attributes import answers, definitions
from matching.people.models import Attribute, Photo, Profile, Status
from matching.people.services import update_profile
from matching.screening import checks, copies, holds
from matching.screening.checks import Text
from matching.screening.models import Hold, HoldKind, HoldStatus

# Enough to mend a profile, and too few to hunt for a disguise that passes.
MOST_TRIES = 5
_KINDS = (HoldKind.PROFILE, HoldKind.PHOTO)


def screen(member: int) -> None:
    """Hold what is flagged, and let go of what its author has since taken off. What was released stays so."""
    profile = Profile.objects.get(pk=member)
    texts = {_key(text): text for text in texts_of(profile)}
    shown = profile.photo_keys.split()
    copies.remember(member, texts.values())
    earlier = Hold.objects.filter(profile=member, kind__in=_KINDS, status__in=(HoldStatus.OPEN, HoldStatus.RELEASED))
    known = set(earlier.values_list("key", flat=True))
    for key, text in texts.items():
        if key not in known and (reason := checks.reasons(checks.TEXT_CHECKS, text)):
            holds.hold(member, HoldKind.PROFILE, key, field=text.field, text=text.text, reason=reason)
    for photo in Photo.objects.filter(key__in=set(shown) - known):
        if reason := checks.reasons(checks.PHOTO_CHECKS, photo):
            holds.hold(member, HoldKind.PHOTO, photo.key, field="photos", reason=reason)
    if known - {*texts, *shown}:
        holds.close(earlier.exclude(key__in=[*texts, *shown]), HoldStatus.WITHDRAWN)
        tries = Hold.objects.filter(profile=member, kind__in=_KINDS, status=HoldStatus.WITHDRAWN)
        if tries.filter(closed_at__gt=timezone.now() - timedelta(days=1)).count() > MOST_TRIES:
            holds.hold_account(member, "Many versions of your profile were held today.")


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
