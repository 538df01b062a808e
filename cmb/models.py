from django.db import models
from django.utils import timezone


class OutboxRow(models.Model):
    """An event that one durable subscriber is still owed."""

    subscriber = models.TextField()
    payload = models.TextField(help_text="The event, as JSON.")
    created_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(default=timezone.now, db_index=True)
    attempts = models.PositiveIntegerField(default=0)
    last_error = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"{self.subscriber} {self.payload}"


class RedisState(models.Model):
    """SQL's copy of Redis's watermark. Redis has lost writes if its own is missing or lower. One row."""

    epoch = models.CharField(max_length=32)
    count = models.BigIntegerField(default=0)
    keys = models.TextField(default="mark", help_text="Where Redis keeps it, separated by spaces.")
    behind = models.TextField(db_default="{}", help_text="The lower counts of keys that were down, as JSON.")
    rebuilding = models.BooleanField(default=True)
    versions = models.TextField(default="{}", help_text="The layout in which each index was built, as JSON.")
    beat = models.BigIntegerField(default=0, help_text="Counted here first. If Redis's is higher, SQL went back.")

    class Meta:
        db_table = "cmb_redismark"  # Backups of every version leave out the table of this name.

    def __str__(self) -> str:
        return f"{self.epoch}:{self.count}"


class HashKeyRecord(models.Model):
    """Which key the stored hashes were made with. One row. See `config.hash_key`."""

    fingerprint = models.CharField(max_length=64)

    def __str__(self) -> str:
        return self.fingerprint


class ThrottleWindow(models.Model):
    """The uses of one rate limit by one caller, where Redis does not count them. See `throttling`."""

    key = models.TextField(primary_key=True)
    used = models.IntegerField()
    ends = models.BigIntegerField(help_text="In Unix milliseconds.")

    def __str__(self) -> str:
        return self.key
