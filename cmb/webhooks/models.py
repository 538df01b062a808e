from django.db import models
from django.utils import timezone


class PendingWebhook(models.Model):
    """An event that the receiver has yet to take. The queue holds only its id, so staff pages show none of it."""

    id = models.CharField(primary_key=True, max_length=32)
    body = models.TextField()
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.id
