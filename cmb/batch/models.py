from django.db import models


class Load(models.Model):
    """One run of a loader. It holds places and causes, but nothing from inside the file."""

    class Status(models.TextChoices):
        RUNNING = "running"
        DONE = "done"
        CHECKED = "checked", "Checked only"
        FAILED = "failed"
        INTERRUPTED = "interrupted"

    command = models.CharField(max_length=50)
    source = models.CharField(max_length=255)
    status = models.CharField(max_length=12, choices=Status, default=Status.RUNNING)
    started_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)
    rows = models.BigIntegerField(default=0)
    rejected = models.BigIntegerField(default=0)
    counts = models.JSONField(default=dict)
    problems = models.JSONField(default=list, help_text="The first of the rejected rows.")
    error = models.TextField(blank=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.command} {self.source}"
