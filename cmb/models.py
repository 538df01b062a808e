from django.db import models
from django.utils import timezone


class OutboxRow(models.Model):
    """Something that changed in SQL, whose effects are still owed."""

    topic = models.CharField(max_length=60)
    subject = models.CharField(max_length=200)
    created_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(default=timezone.now, db_index=True)
    attempts = models.PositiveIntegerField(default=0)
    last_error = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"{self.topic} {self.subject}"


class RedisMark(models.Model):
    """SQL's copy of the counter that Redis keeps. Redis has lost writes if its own is missing or lower. One row."""

    epoch = models.CharField(max_length=32)
    count = models.BigIntegerField(default=0)
    keys = models.TextField(default="mark", help_text="Where Redis keeps it, separated by spaces.")
    mending = models.BooleanField(default=True)

    def __str__(self) -> str:
        return f"{self.epoch}:{self.count}"


class ThrottleWindow(models.Model):
    """The uses of one rate limit by one caller, where Redis does not count them. See `throttling`."""

    key = models.TextField(primary_key=True)
    used = models.IntegerField()
    ends = models.BigIntegerField(help_text="In Unix milliseconds.")

    def __str__(self) -> str:
        return self.key
