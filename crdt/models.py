from django.db import models


class _NoRows(models.Manager["Set"]):
    def get_queryset(self) -> models.QuerySet[Set]:
        return super().get_queryset().none()


class Set(models.Model):
    """Has no table. It gives the store a place in the admin, and the permissions `view_set` and `change_set`."""

    objects = _NoRows()  # so that dumpdata and the like never look for the table

    class Meta:
        managed = False
        default_permissions = ("view", "change")

    def __str__(self) -> str:
        return "set"
