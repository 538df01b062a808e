from django.db import models
from django.utils import timezone

from cmb.languages import LONGEST_TAG
from matching.people.models import Profile, new_public_id


class Verification(models.Model):
    """An attempt to prove an e-mail address. Its code and ticket follow from the nonce and the secret key."""

    nonce = models.CharField(max_length=24, default=new_public_id)
    email = models.EmailField()
    # Set when a provider vouched for the address, in which case nothing is sent.
    provider = models.CharField(max_length=16, blank=True)
    subject = models.CharField(max_length=255, blank=True)
    language = models.CharField(max_length=LONGEST_TAG, blank=True, db_default="", default="")  # The request's.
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
    address_proved = models.BooleanField(
        default=True, help_text="Whether the person showed that the account's address is theirs. 0.1.0 did not ask."
    )
    last_used = models.DateTimeField(null=True, default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["provider", "subject"], name="provider_link")]

    def __str__(self) -> str:
        return f"{self.provider} for {self.profile_id}"


class UsedToken(models.Model):
    """A provider's token that has been acted on. It is remembered until it would be refused as expired."""

    digest = models.CharField(max_length=64, primary_key=True)
    expires_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.digest


class AppleGrant(models.Model):
    """A person's consent to one client id. Its code and token are useless without the app's private key."""

    subject = models.CharField(max_length=255)
    client_id = models.CharField(max_length=255)
    profile = models.ForeignKey(Profile, models.CASCADE, null=True, related_name="+", help_text="None until sign-up.")
    authorization_code = models.TextField(blank=True, help_text="Until a worker has exchanged it.")
    redirect_uri = models.TextField(blank=True)
    refresh_token = models.TextField(blank=True)
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["subject", "client_id"], name="apple_grant")]

    def __str__(self) -> str:
        return f"Apple grant {self.pk}"


class AgeHold(models.Model):
    """A sign-up refused as under age. It is about a minor, so it holds only keyed hashes and the day it ends."""

    mailbox_digest = models.CharField(max_length=64, unique=True)
    provider_digest = models.CharField(max_length=64, blank=True, db_index=True)
    until = models.DateField()

    def __str__(self) -> str:
        return f"Age hold {self.pk}"


class Notice(models.Model):
    """An e-mail still to be sent, about a change to how a member signs in."""

    profile = models.ForeignKey(Profile, models.CASCADE, related_name="+")
    email = models.EmailField(help_text="The address from before the change.")
    change = models.CharField(max_length=16)
    provider = models.CharField(max_length=16, blank=True, help_text="Set when the change is a link to it.")

    def __str__(self) -> str:
        return f"Notice {self.pk}"
