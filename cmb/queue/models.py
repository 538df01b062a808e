from django.db import models


class Queue(models.Model):
    """A group of jobs. It has a row once staff have paused it."""

    name = models.CharField(primary_key=True, max_length=100)
    paused = models.BooleanField(default=False)

    class Meta:
        default_permissions = ("view", "change")

    def __str__(self) -> str:
        return self.name


class DurableItem(models.Model):
    """One `enqueue_durably`, kept until a run that began after it has succeeded."""

    id = models.BigAutoField(primary_key=True)
    job = models.CharField(max_length=100)
    item = models.TextField()
    priority = models.FloatField()
    created_at = models.DateTimeField()
    due_at = models.DateTimeField(null=True, help_text="Empty for at once.")
    check_at = models.DateTimeField(db_index=True, help_text="When to make sure that Redis has the item.")

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["job", "item"], name="queue_durable_job_item")]

    def __str__(self) -> str:
        return f"{self.job}({self.item})"


class PeriodicRun(models.Model):
    """When the last successful run of a periodic job began."""

    job = models.CharField(primary_key=True, max_length=100)
    began_at = models.DateTimeField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.job
