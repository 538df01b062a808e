from django.db import models

from matching.people.models import Profile


class Purchase(models.Model):
    """The latest behind one of a member's entitlements."""

    profile = models.ForeignKey(Profile, on_delete=models.CASCADE, related_name="+")
    product = models.CharField(max_length=100)
    created_at = models.DateTimeField(db_index=True)
    expires_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.product
