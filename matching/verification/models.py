from django.db import models
from django.utils import timezone

from matching.people.models import Profile, new_public_id


class PhoneRule(models.TextChoices):
    NOBODY = "nobody"
    NEW_MEMBERS = "new", "Members who sign up from now on"
    EVERYONE = "everyone"


class VerificationSettings(models.Model):
    """One row, or none for the defaults. Change it through `phones.require_of`."""

    phone_required_of = models.CharField(
        "require a phone number of",
        max_length=8,
        choices=PhoneRule,
        default=PhoneRule.NOBODY,
        help_text="Until they verify one, they have no feed, are in nobody's and cannot like. They keep their matches.",
    )

    class Meta:
        verbose_name = verbose_name_plural = "verification settings"
        default_permissions = ["view", "change"]

    def __str__(self) -> str:
        return "Verification settings"


class PhoneNumber(models.Model):
    """A member's proved number. The number itself is not kept."""

    profile = models.OneToOneField(Profile, models.CASCADE, primary_key=True, related_name="+")
    digest = models.CharField(max_length=64, unique=True)
    hint = models.CharField(max_length=8)
    verified_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Phone number of member {self.pk}"


class PhoneCode(models.Model):
    """The code that a member last asked for. It follows from the nonce and the secret key."""

    profile = models.OneToOneField(Profile, models.CASCADE, related_name="+")
    number = models.CharField(max_length=20)
    nonce = models.CharField(max_length=24, default=new_public_id)
    created_at = models.DateTimeField(default=timezone.now)
    asked_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Phone code {self.pk}"


class SelfieState(models.TextChoices):
    POSING = "posing"
    WAITING = "waiting"
    APPROVED = "approved"
    REFUSED = "refused"


class Refusal(models.TextChoices):
    WRONG_POSE = "wrong_pose", "The pose is wrong"
    UNCLEAR = "unclear", "The face is not clear"
    NOT_THE_SAME = "not_the_same", "Not the person in the photos"
    PHOTOS_CHANGED = "photos_changed", "The photos changed"
    EXPIRED = "expired", "Nobody looked in time"


class Selfie(models.Model):
    """A member's latest try for the badge. Each try is a new row, so a stale page cannot decide a later one."""

    profile = models.OneToOneField(Profile, models.CASCADE, related_name="+")
    state = models.CharField(max_length=8, choices=SelfieState, default=SelfieState.POSING, db_index=True)
    pose = models.CharField(max_length=40)
    # In SQL rather than storage, so that it has no link and goes in the transaction that decides it.
    image = models.BinaryField(default=b"")
    source_digest = models.CharField(max_length=64, blank=True)
    photo_keys = models.TextField(blank=True, help_text="The photos that were on show when it was sent.")
    refusal = models.CharField(max_length=16, choices=Refusal, blank=True)
    created_at = models.DateTimeField(default=timezone.now, help_text="Of the pose, and then of the picture.")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Selfie {self.pk}"
