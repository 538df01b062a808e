"""What a member is told of their own verification."""

from typing import Any

from django.utils import timezone

from matching.people.models import Profile
from matching.verification import selfies
from matching.verification.models import PhoneNumber, Refusal, Selfie, SelfieState

NONE = "none"


def describe(member: int) -> dict[str, Any]:
    profile, number = Profile.objects.get(pk=member), PhoneNumber.objects.filter(profile=member).first()
    phone = {"verified": number is not None, "hint": number and number.hint, "required": profile.needs_phone}
    state, refusal = _selfie(profile, selfies.of(member).first())
    return {"phone": phone, "selfie": {"state": state, "refusal": refusal or None}}


def _selfie(profile: Profile, selfie: Selfie | None) -> tuple[str, str]:
    if selfie is None or (selfie.state == SelfieState.POSING and selfies.pose_ends(selfie) <= timezone.now()):
        return NONE, ""
    if selfie.state == SelfieState.APPROVED and not profile.verified:
        return SelfieState.REFUSED.value, Refusal.PHOTOS_CHANGED.value
    return selfie.state, selfie.refusal
