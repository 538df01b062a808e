from django.db import models
from django.db.models import F, Q
from django.utils import timezone

from matching.people.models import Profile, new_public_id


class Verdict(models.IntegerChoices):
    # The first two do not hide the candidate.
    REOPENED = -1  # Seen or passed, until the viewer asked to look again.
    UNDONE = 0  # A pass that was taken back.
    SEEN = 1
    PASS = 2
    LIKE = 3


class Source(models.IntegerChoices):
    """What proposed a card, other than a model. A positive source is the id of a `feed.Recommender`."""

    UNKNOWN = 0
    NEARBY = -1
    UNDO = -2
    ADMIRER = -3
    SECOND_LOOK = -4


class Decision(models.Model):
    """The furthest that a viewer has gone with a candidate."""

    # No foreign key constraints: profiles are never removed, and checking would lock two of them per card seen.
    viewer = models.ForeignKey(Profile, models.DO_NOTHING, related_name="+", db_constraint=False, db_index=False)
    candidate = models.ForeignKey(Profile, models.DO_NOTHING, related_name="+", db_constraint=False, db_index=False)
    verdict = models.SmallIntegerField(choices=Verdict)
    source = models.SmallIntegerField(db_default=Source.UNKNOWN.value)
    awaiting = models.BooleanField(db_default=False, help_text="A like that the candidate has not answered.")
    note = models.CharField(max_length=300, blank=True, db_default="", help_text="Sent with a like.")
    about = models.TextField(blank=True, db_default="", help_text="The photo or prompt that a like names.")
    withdrawn = models.BooleanField(db_default=False, help_text="A pass that was a like. It keeps the like's time.")
    free = models.BooleanField(db_default=False, help_text="A like in answer to a known one. It spends no allowance.")
    at = models.DateTimeField(default=timezone.now)
    # Every like has one: how far apart the two were, as `grid.gap_between` gives it. An answer copies the first like's.
    gap = models.FloatField(null=True, editable=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["viewer", "candidate"], name="decision_pair"),
            models.CheckConstraint(condition=~Q(viewer=F("candidate")), name="decision_not_self"),
        ]
        indexes = [
            models.Index(fields=["viewer", "verdict", "at"], name="decision_history"),
            models.Index(fields=["candidate", "at", "id"], condition=Q(awaiting=True), name="decision_awaiting"),
            models.Index(fields=["viewer", "at"], condition=Q(withdrawn=True), name="decision_withdrawn"),
        ]

    def __str__(self) -> str:
        return f"{self.viewer_id} on {self.candidate_id}: {self.get_verdict_display()}"


class Match(models.Model):
    """Two people who like each other. An ended match stays, so that the pair never matches again."""

    public_id = models.CharField(max_length=24, default=new_public_id, editable=False)
    low = models.ForeignKey(Profile, models.CASCADE, related_name="+", db_index=False)
    high = models.ForeignKey(Profile, models.CASCADE, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name_plural = "matches"
        constraints = [
            models.UniqueConstraint(fields=["public_id"], name="match_public_id"),
            models.UniqueConstraint(fields=["low", "high"], name="match_pair"),
            models.CheckConstraint(condition=Q(low__lt=F("high")), name="match_ordered"),
        ]

    def __str__(self) -> str:
        return f"{self.low_id} and {self.high_id}"


class MatchSide(models.Model):
    """A live match as one of its two people has it, so that listing a person's matches reads one index."""

    match = models.ForeignKey(Match, models.CASCADE, related_name="sides", db_index=False)
    owner = models.ForeignKey(Profile, models.CASCADE, related_name="+", db_index=False)
    other = models.ForeignKey(Profile, models.CASCADE, related_name="+", db_index=False)
    created_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["match", "owner"], name="match_side")]
        indexes = [models.Index(fields=["owner", "created_at", "id"], name="match_side_newest")]

    def __str__(self) -> str:
        return f"{self.owner_id} with {self.other_id}"
