from django.core.validators import RegexValidator
from django.db import models
from django.utils import timezone

from matching.people.models import Profile, between

MODEL_NAME_PATTERN = r"[^\x00-\x1f]{1,60}"
DORMANT_AFTER_DAYS = 90


class Recommender(models.Model):
    """A model that proposes people. Its lists are in Redis."""

    # Small, since every decision and deck entry records one.
    id = models.SmallAutoField(primary_key=True)
    name = models.CharField(max_length=60, unique=True, validators=[RegexValidator(rf"\A{MODEL_NAME_PATTERN}\Z")])
    weight = models.FloatField(
        default=1, validators=between(0, 1000), help_text="Its share of the cards, relative to the others. 0 is none."
    )
    trial_weight = models.FloatField(
        "weight in B",
        default=1,
        validators=between(0, 1000),
        help_text="Its weight for the members in blend B of a split.",
    )
    retired = models.BooleanField(default=False, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    refreshed_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        verbose_name = "model"

    def __str__(self) -> str:
        return self.name


class FeedSettings(models.Model):
    """One row, or none for the defaults."""

    admirer_weight = models.FloatField(
        default=1,
        validators=between(0, 1000),
        help_text="Cards of people who already like the viewer, for each other card. 0 puts them last.",
    )
    daily_cards = models.PositiveIntegerField(null=True, blank=True, help_text="From noon to noon. Empty is no limit.")
    daily_likes = models.PositiveIntegerField(
        null=True, blank=True, help_text="From noon to noon; answering a like is always allowed. Empty is no limit."
    )
    dormant_after_days = models.PositiveSmallIntegerField(
        default=DORMANT_AFTER_DAYS,
        validators=between(1, 10_000),
        help_text="Someone away for this many days is in nobody's feed until they return.",
    )
    trial_percent = models.PositiveSmallIntegerField(
        default=0, validators=between(0, 100), help_text="The share of members who get blend B."
    )
    trial_started_at = models.DateTimeField(null=True, editable=False)
    # Decides who gets B. Each split has its own.
    trial_seed = models.IntegerField(default=0, db_default=0, editable=False)
    # Raised by every change to the blend, which makes all decks stale.
    version = models.IntegerField(default=0, editable=False)

    class Meta:
        verbose_name = verbose_name_plural = "feed settings"

    def __str__(self) -> str:
        return "Feed settings"


class AllowanceDay(models.Model):
    """The day that a member's allowances were last counted over. See `allowance`."""

    profile = models.OneToOneField(Profile, models.CASCADE, primary_key=True, related_name="+")
    began = models.DateTimeField()
    ends = models.DateTimeField()

    def __str__(self) -> str:
        return f"Day of {self.pk}"
