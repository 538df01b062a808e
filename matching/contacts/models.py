from django.db import models
from django.utils import timezone

from matching.people.models import Profile, new_public_id


class ContactList(models.Model):
    """A member's contacts, as keyed hashes alone."""

    profile = models.OneToOneField(Profile, models.CASCADE, primary_key=True, related_name="contact_list")
    hashes = models.BinaryField(default=b"", help_text="Sorted little-endian 64-bit integers.")
    upload_day = models.DateField(null=True)
    uploads = models.PositiveSmallIntegerField(db_default=0, help_text="On that day.")

    def __str__(self) -> str:
        return f"Contacts of {self.profile_id}"


class HiddenFrom(models.Model):
    """A phone number or mailbox whose owner must not see this member. See `hiding`."""

    owner = models.ForeignKey(Profile, models.CASCADE, related_name="+", db_index=False)
    public_id = models.CharField(max_length=24, default=new_public_id, editable=False)
    digest = models.CharField(max_length=64, editable=False, help_text="As in `IdentityHash`.")
    hint = models.TextField(editable=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["digest", "owner"], name="hidden_from_entry")]
        indexes = [models.Index(fields=["owner", "created_at", "id"], name="hidden_from_newest")]

    def __str__(self) -> str:
        return f"{self.owner_id} hides from entry {self.pk}"
