from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone

from matching.people.models import Profile, new_public_id


class HoldKind(models.TextChoices):
    PROFILE = "profile", "Profile text"
    PHOTO = "photo"
    REPORTS = "reports", "Reported by several"
    CONDUCT = "conduct", "Account"
    NOTE = "note", "Like's note"
    MESSAGE = "message"


# These keep one text from one person. The other kinds hide the whole profile.
SENT = (HoldKind.NOTE, HoldKind.MESSAGE)


class HoldStatus(models.TextChoices):
    OPEN = "open"
    RELEASED = "released"
    UPHELD = "upheld"
    WITHDRAWN = "withdrawn", "Withdrawn by its author"


class Hold(models.Model):
    """Something that is kept from other members until a moderator has looked."""

    public_id = models.CharField(max_length=24, default=new_public_id, editable=False)
    profile = models.ForeignKey(Profile, models.CASCADE, related_name="holds")
    kind = models.CharField(max_length=8, choices=HoldKind)
    key = models.CharField(max_length=200, blank=True, help_text="Tells it from the member's others of its kind.")
    field = models.CharField(max_length=64, blank=True, help_text="Where in the profile, such as bio.")
    text = models.TextField(blank=True)
    reason = models.TextField()
    recipient = models.ForeignKey(Profile, models.CASCADE, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    status = models.CharField(max_length=9, choices=HoldStatus, default=HoldStatus.OPEN)
    closed_at = models.DateTimeField(null=True, blank=True)
    closed_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+")

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["profile", "kind", "key"], condition=Q(status="open"), name="hold_once")
        ]
        indexes = [models.Index(fields=["status", "closed_at"], name="hold_status")]

    def __str__(self) -> str:
        return f"Hold {self.pk}: {self.get_kind_display()}"


class Fingerprint(models.Model):
    """One of the `fingerprints` of a text that is on a profile now."""

    profile = models.ForeignKey(Profile, models.CASCADE, related_name="+")
    value = models.BigIntegerField()

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["value", "profile"], name="fingerprint_once")]

    def __str__(self) -> str:
        return f"Fingerprint of {self.profile_id}"


class BarredPhoto(models.Model):
    """The perceptual hash of a photo that staff removed, or of a banned member's. The picture is not kept."""

    profile = models.ForeignKey(Profile, models.CASCADE, related_name="+")
    key = models.CharField(max_length=24, unique=True)
    was_removed = models.BooleanField(help_text="Otherwise it goes when its owner's ban is lifted.")
    created_at = models.DateTimeField(default=timezone.now)
    # The hash in 16-bit quarters, each indexed. See `barred_photos`.
    first = models.IntegerField(db_index=True)
    second = models.IntegerField(db_index=True)
    third = models.IntegerField(db_index=True)
    fourth = models.IntegerField(db_index=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Barred photo {self.key}"
