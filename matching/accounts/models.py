from django.db import models
from django.utils import timezone

from matching.people.models import Profile, new_public_id


class Verification(models.Model):
    """An attempt to prove an e-mail address. Its code and ticket follow from the nonce and the secret key."""

    nonce = models.CharField(max_length=24, default=new_public_id)
    email = models.EmailField()
    # Set when a provider vouched for the address, in which case nothing is sent.
    provider = models.CharField(max_length=16, blank=True)
    subject = models.CharField(max_length=255, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["nonce"], name="verification_nonce")]
        indexes = [models.Index(fields=["email"], name="verification_email")]

    def __str__(self) -> str:
        return f"Verification {self.pk}"


class ProviderLink(models.Model):
    """An Apple or Google account that signs a member in."""

    profile = models.ForeignKey(Profile, models.CASCADE, related_name="provider_links")
    provider = models.CharField(max_length=16)
    subject = models.CharField(max_length=255, help_text="The provider's id for the person.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["provider", "subject"], name="provider_link")]

    def __str__(self) -> str:
        return f"{self.provider} for {self.profile_id}"


class Notice(models.Model):
    """An e-mail still to be sent, about a change to how a member signs in."""

    profile = models.ForeignKey(Profile, models.CASCADE, related_name="+")
    email = models.EmailField(help_text="The address from before the change.")
    change = models.CharField(max_length=16)

    def __str__(self) -> str:
        return f"Notice {self.pk}"
