"""The badge: a moderator has compared a selfie, in a pose that the server chose, with the member's photos.

It holds only while every photo on show is one that was compared.
"""

import secrets
from datetime import datetime, timedelta
from typing import IO

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from cmb import events
from cmb.errors import ConflictError
from cmb.sql import Statement
from cmb.throttling import Throttle
from matching.people import uploads
from matching.people.events import CardChanged, Changed
from matching.people.models import PRESENT, Profile
from matching.people.services import lock_profile
from matching.verification.events import SelfieDecided
from matching.verification.models import Refusal, Selfie, SelfieState

# None names a side, since front cameras mirror.
GESTURES = {
    "thumb_up": "Give a thumbs up",
    "open_hand": "Hold an open hand beside your face",
    "fist_under_chin": "Rest your chin on your fist",
    "hand_on_head": "Put a hand on top of your head",
    "touch_ear": "Touch your ear",
    "touch_nose": "Touch your nose with one finger",
    "three_fingers": "Hold up three fingers",
    "point_up": "Point at the ceiling",
}
FACES = {"smile": "smile", "mouth_open": "open your mouth", "one_eye_shut": "shut one eye", "tilt": "tilt your head"}
POSES = {
    f"{gesture}.{face}": f"{does}, and {shows}." for gesture, does in GESTURES.items() for face, shows in FACES.items()
}
TIME_TO_POSE = timedelta(minutes=10)
LONGEST_WAIT = timedelta(days=14)
# Too few to keep asking until the pose suits a picture that one already has.
NEW_POSES = Throttle("poses", 3, timedelta(days=1))

# Every change of a card asks.
_standing = Statement(
    "SELECT id FROM verification_selfie"
    f" WHERE profile_id = :member AND state IN ('{SelfieState.WAITING}', '{SelfieState.APPROVED}')"
)


def of(member: int) -> QuerySet[Selfie]:
    return Selfie.objects.filter(profile=member).defer("image")


def waiting() -> QuerySet[Selfie]:
    return Selfie.objects.filter(state=SelfieState.WAITING, profile__status__in=PRESENT).defer("image")


def pose_ends(selfie: Selfie) -> datetime:
    return selfie.created_at + TIME_TO_POSE


def name_pose(member: int) -> Selfie:
    """The same one until it is used or runs out."""
    if posing := _present_pose(Profile.objects.get(pk=member)):
        return posing
    NEW_POSES.spend(member)
    with transaction.atomic():
        if posing := _present_pose(lock_profile(member)):
            return posing
        of(member).delete()
        return Selfie.objects.create(profile_id=member, pose=secrets.choice(list(POSES)))


def submit(member: int, file: IO[bytes]) -> None:
    """The same file again, as from a retry, changes nothing."""
    prepared = uploads.prepare(file)
    with transaction.atomic():
        profile = lock_profile(member)
        if of(member).filter(state=SelfieState.WAITING, source_digest=prepared.source_digest).exists():
            return
        if not (posing := _present_pose(profile)):
            raise ConflictError("Ask for a pose first. Each lasts ten minutes.", code="no_pose")
        posing.state, posing.created_at, posing.photo_keys = SelfieState.WAITING, timezone.now(), profile.photo_keys
        posing.image, posing.source_digest = prepared.files["large"], prepared.source_digest
        posing.save()


def withdraw(member: int) -> None:
    of(member).filter(state__in=(SelfieState.POSING, SelfieState.WAITING)).delete()


@transaction.atomic
def decide(selfie: Selfie, refusal: str = "") -> bool:
    """Approve it, unless there is a refusal, and erase the picture. False if it was no longer waiting."""
    Profile.objects.select_for_update(no_key=True).get(pk=selfie.profile_id)
    state = SelfieState.REFUSED if refusal else SelfieState.APPROVED
    undecided = Selfie.objects.filter(pk=selfie.pk, state=SelfieState.WAITING)
    if not undecided.update(state=state, refusal=refusal, image=b"", source_digest=""):
        return False
    follow_photos(selfie.profile_id)
    events.publish(SelfieDecided(selfie.profile_id, selfie.pk, approved=not refusal))
    return True


@transaction.atomic(savepoint=False)
def follow_photos(member: int) -> None:
    """Give or take the badge, and end a wait whose photos are no longer those on show."""
    standing = [pk for (pk,) in _standing.rows(member=member)]
    if not standing or not (selfie := Selfie.objects.filter(pk__in=standing).first()):
        return
    profile = Profile.objects.select_for_update(no_key=True).get(pk=member)
    shown = set(profile.photo_keys.split())
    were_compared = bool(shown) and shown <= set(selfie.photo_keys.split())
    if selfie.state == SelfieState.WAITING:
        if not were_compared:
            decide(selfie, Refusal.PHOTOS_CHANGED)
        return
    if profile.verified != were_compared:
        profile.verified = were_compared
        Profile.objects.filter(pk=member).update(badge=profile.badge)
        events.publish(Changed(member))
        events.publish(CardChanged(member))


def expire() -> None:
    for selfie in Selfie.objects.filter(state=SelfieState.WAITING, created_at__lt=timezone.now() - LONGEST_WAIT).defer(
        "image"
    ):
        decide(selfie, Refusal.EXPIRED)


def _present_pose(profile: Profile) -> Selfie | None:
    """Raises if the member is in no position to send a selfie."""
    if profile.verified:
        raise ConflictError("Your photos are verified already.", code="already_verified")
    if not profile.photo_keys:
        raise ConflictError("Add a photo first, for the selfie to be compared with.", code="no_photos")
    latest = of(profile.pk).first()
    if latest and latest.state == SelfieState.WAITING:
        raise ConflictError("Your selfie is waiting for a moderator.", code="selfie_waiting")
    return latest if latest and latest.state == SelfieState.POSING and pose_ends(latest) > timezone.now() else None
