from django.db import models

from matching.people.models import Profile


class Purchase(models.Model):
    profile = models.ForeignKey(Profile, on_delete=models.CASCADE, related_name="+")
    reference = models.CharField(max_length=200, unique=True, help_text="The store's id of the transaction.")
    product = models.CharField(max_length=100)
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.reference
