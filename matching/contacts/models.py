from django.db import models

from matching.people.models import Profile


class ContactList(models.Model):
    """A member's contacts, as keyed hashes alone."""

    profile = models.OneToOneField(Profile, models.CASCADE, primary_key=True, related_name="contact_list")
    hashes = models.BinaryField(default=b"", help_text="Sorted little-endian 64-bit integers.")
    upload_day = models.DateField(null=True)
    uploads = models.PositiveSmallIntegerField(db_default=0, help_text="On that day.")

    def __str__(self) -> str:
        return f"Contacts of {self.profile_id}"
