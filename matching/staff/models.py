from django.conf import settings
from django.db import models
from django.utils import timezone

from matching.people.models import Profile

VIEW_FIGURES = "staff.view_figures"
EXPLAIN_FEED = "staff.explain_feed"
MODERATE = "staff.moderate"
READ_MESSAGES = "staff.read_messages"
ERASE_MEMBER = "staff.erase_member"


class Day(models.Model):
    """The figures of one day in UTC. A card counts on the day of the last thing that its viewer did with it."""

    date = models.DateField(primary_key=True)
    active_people = models.IntegerField(default=0)
    cards = models.BigIntegerField(default=0)
    likes = models.BigIntegerField(default=0)
    matched_cards = models.BigIntegerField(default=0)
    matches = models.BigIntegerField(default=0)
    empty_feeds = models.IntegerField(default=0)
    gini = models.FloatField(null=True)

    class Meta:
        default_permissions = ()
        permissions = [
            ("view_figures", "Can see the charts, models and places"),
            ("explain_feed", "Can explain a member's feed"),
        ]

    def __str__(self) -> str:
        return str(self.date)


class Snapshot(models.Model):
    """A result of the last roll-up that is not a series over time."""

    name = models.CharField(max_length=20, primary_key=True)
    made_at = models.DateTimeField(auto_now=True)
    data = models.JSONField(default=dict)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.name


class Split(models.Model):
    """An A/B split that has ended."""

    started_at = models.DateTimeField(unique=True)
    ended_at = models.DateTimeField(default=timezone.now)
    percent = models.PositiveSmallIntegerField()
    seed = models.IntegerField()
    weights = models.JSONField(help_text="Each model's name, weight in A and weight in B.")
    ending = models.TextField()
    results = models.JSONField(null=True, help_text="Empty until a worker has counted them.")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Split of {self.started_at:%Y-%m-%d}"


class Area(models.Model):
    """A square of the map, `size` hundredths of a degree wide, and the active people in it."""

    size = models.SmallIntegerField()
    south = models.SmallIntegerField()
    west = models.SmallIntegerField()
    label = models.CharField(max_length=80, help_text="The town where most of them are.")
    people = models.IntegerField()
    woman = models.IntegerField()
    man = models.IntegerField()
    nonbinary = models.IntegerField()
    seen_everyone = models.IntegerField()
    nobody_nearby = models.IntegerField()

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["size", "south", "west"], name="area_square")]

    def __str__(self) -> str:
        north, east = self.centre
        return f"{abs(north):g}°{'NS'[north < 0]} {abs(east):g}°{'EW'[east < 0]}"

    @property
    def centre(self) -> tuple[float, float]:
        return (self.south + self.size / 2) / 100, (self.west + self.size / 2) / 100

    @property
    def dry(self) -> int:
        return self.seen_everyone + self.nobody_nearby


class EmptyFeed(models.Model):
    """Someone whose feed had nobody left on that day. Kept for a week."""

    profile = models.ForeignKey(Profile, models.CASCADE, related_name="+", db_index=False)
    date = models.DateField()
    reason = models.CharField(max_length=20)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["profile", "date"], name="empty_feed_once_a_day")]

    def __str__(self) -> str:
        return f"{self.profile_id} on {self.date}"


class Note(models.Model):
    """What a moderator wrote about a member, for other moderators."""

    profile = models.ForeignKey(Profile, models.CASCADE, related_name="+")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    text = models.TextField(max_length=2000)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()
        permissions = [
            ("moderate", "Can act on reports and members"),
            ("read_messages", "Can read members' messages"),
            ("erase_member", "Can erase a member"),
        ]

    def __str__(self) -> str:
        return f"Note on {self.profile_id}"


class NameWord(models.Model):
    """A word of a member's name, for staff to search by. See `names`."""

    # No constraint: profiles are never removed, and checking would lock one for each row written.
    profile = models.ForeignKey(Profile, models.DO_NOTHING, related_name="+", db_constraint=False, db_index=False)
    word = models.TextField(help_text="Its migration gives it the collation C on PostgreSQL, as SQLite's has.")

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["profile", "word"], name="name_word_once")]
        indexes = [models.Index(fields=["word", "profile"], name="name_word")]

    def __str__(self) -> str:
        return f"A word of the name of {self.profile_id}"


class GroupSettings(models.Model):
    """One row. See `groups`."""

    filled_by_migrate = True

    last_permission = models.IntegerField(default=0, help_text="The newest one that the groups have been offered.")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Groups as of permission {self.last_permission}"
