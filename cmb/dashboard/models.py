from django.db import models


class Health(models.Model):
    """Has no table. It carries the permission to see the health page."""

    class Meta:
        managed = False
        default_permissions = ["view"]

    def __str__(self) -> str:
        return "Health"
