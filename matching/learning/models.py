from django.db import models
from django.db.models import Q
from django.utils import timezone

from matching.feed.models import Recommender

TRAINED_MODEL = "mutual likes (trained)"


def vector_model(name: str) -> str:
    """The feed's name for loaded vectors. It differs from theirs, so that lists loaded under that name are safe."""
    return f"{name} (vectors)"


class Version(models.Model):
    """One set of a model's vectors. It names its tables in Redis, which never change once it is live."""

    class State(models.TextChoices):
        WAITING = "waiting", "Waiting for its other side"
        LIVE = "live"
        EARLIER = "earlier"
        ROLLED_BACK = "rolled_back"
        DROPPED = "dropped"
        LOST = "lost", "Lost with Redis"

    class Kind(models.TextChoices):
        TRAINED = "trained"
        SIMILARITY = "similarity", "One table"
        FACTORS = "factors", "User and item factors"

    model = models.ForeignKey(Recommender, models.CASCADE, related_name="versions")
    kind = models.CharField(max_length=10, choices=Kind)
    state = models.CharField(max_length=11, choices=State)
    dimensions = models.PositiveSmallIntegerField()
    rows = models.PositiveIntegerField("people")
    # `table` describes people as candidates. Only factors have a second table, of people as viewers.
    table = models.CharField(max_length=16, blank=True)
    user_table = models.CharField(max_length=16, blank=True)
    parameters = models.JSONField(default=dict, help_text="What training learned about people as a whole.")
    created_at = models.DateTimeField(default=timezone.now)
    ranked_at = models.DateTimeField(null=True, blank=True, help_text="When everyone's list was last made from it.")

    class Meta:
        verbose_name = "vector version"
        ordering = ["-pk"]
        constraints = [models.UniqueConstraint(fields=["model"], condition=Q(state="live"), name="one_live_version")]

    def __str__(self) -> str:
        return f"Version {self.pk} of {self.model}"

    @property
    def tables(self) -> list[str]:
        return [name for name in (self.table, self.user_table) if name]


class TrainingRun(models.Model):
    class Outcome(models.TextChoices):
        RUNNING = "running"
        LIVE = "live", "Went live"
        WORSE = "worse", "Scored worse"
        TOO_LITTLE = "too_little", "Too little to learn from"
        RETIRED = "retired", "Model is retired"
        FAILED = "failed"

    started_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True, blank=True)
    outcome = models.CharField(max_length=10, choices=Outcome, default=Outcome.RUNNING)
    reason = models.TextField(blank=True)
    decisions = models.PositiveBigIntegerField(default=0)
    people = models.PositiveIntegerField(default=0)
    auc = models.FloatField("AUC", null=True, blank=True, help_text="On held-out decisions.")
    live_auc = models.FloatField("AUC of the live version", null=True, blank=True, help_text="On the same decisions.")
    lists = models.PositiveIntegerField("lists stored", default=0)
    version = models.ForeignKey(Version, models.SET_NULL, null=True, blank=True, related_name="+")

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"Training run {self.pk}"


class NoonBatch(models.Model):
    """One time zone's batch of one day, whose work has been scheduled."""

    zone = models.CharField(max_length=64)
    noon = models.DateTimeField()

    class Meta:
        verbose_name_plural = "noon batches"
        constraints = [models.UniqueConstraint(fields=["zone", "noon"], name="noon_batch_once")]

    def __str__(self) -> str:
        return f"{self.zone} at {self.noon:%Y-%m-%d %H:%M} UTC"
