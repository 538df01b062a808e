import secrets
from datetime import datetime
from zoneinfo import ZoneInfo

from django.core.validators import RegexValidator
from django.db import models
from django.db.models import F, Q
from django.urls import reverse
from django.utils import timezone as clock
from django.utils.translation import gettext_lazy as _

from matching.people.models import Profile, between
from matching.people.preferences import OLDEST, YOUNGEST
from matching.people.validators import validate_time_zone
from raffles.draw import drand, sources
from raffles.draw.manifest import MOST_PLACES

HEAVIEST = 10_000


def new_pseudonym() -> str:
    return secrets.token_hex(8)


class State(models.TextChoices):
    DRAFT = "draft"
    SCHEDULED = "scheduled"  # Published, with its terms fixed, and waiting for its opening time.
    OPEN = "open"
    CLOSED = "closed"
    DRAWN = "drawn"
    CANCELLED = "cancelled"


RUNNING = (State.SCHEDULED, State.OPEN)
UNFROZEN = (State.DRAFT, *RUNNING)


class SourceKind(models.TextChoices):
    DRAND = "drand", "A drand round (can be proved fair)"
    PUBLIC = "public", "Another public value, such as a lottery result (unverified)"
    SECRET = "secret", "A secret whose hash is published first (reproducible)"


class Reason(models.TextChoices):
    """Public once a raffle has closed."""

    FRAUD = "fraud"
    DUPLICATE = "duplicate"
    INELIGIBLE = "ineligible"
    BROKE_RULES = "broke_rules"
    DECLINED = "declined"
    BANNED = "banned"
    WITHDRAWN = "withdrawn"
    UNCLAIMED = "unclaimed"


class Raffle(models.Model):
    title = models.CharField(max_length=200)
    slug = models.SlugField(max_length=64, unique=True, help_text="Names the raffle in addresses and files.")
    description = models.TextField(max_length=5000, blank=True)
    rules = models.TextField(max_length=50_000)
    state = models.CharField(max_length=9, choices=State, default=State.DRAFT, editable=False)

    timezone = models.CharField(
        "time zone",
        max_length=64,
        default="UTC",
        validators=[validate_time_zone],
        help_text="The times on this page are in this zone, and daily entries start again at its midnight.",
    )
    opens_at = models.DateTimeField()
    closes_at = models.DateTimeField()

    min_age = models.SmallIntegerField(default=YOUNGEST, validators=between(YOUNGEST, OLDEST))
    max_age = models.SmallIntegerField(null=True, blank=True, validators=between(YOUNGEST, OLDEST))
    countries = models.CharField(
        max_length=750,
        blank=True,
        validators=[RegexValidator(r"^[A-Z]{2}( [A-Z]{2})*\Z", "Use two-letter codes, such as US CA.")],
        help_text="Such as US CA. Empty means anywhere.",
    )
    cap = models.IntegerField(
        "most tickets for one person", null=True, blank=True, validators=between(1, 10**9), help_text="Empty: no cap."
    )
    alternates = models.IntegerField(
        default=10, validators=between(0, MOST_PLACES), help_text="Drawn with the winners, to stand in for them."
    )
    claim_days = models.SmallIntegerField("days to claim a prize", default=7, validators=between(1, 365))

    source_kind = models.CharField("source of randomness", max_length=6, choices=SourceKind, default=SourceKind.DRAND)
    source_at = models.DateTimeField(
        "the value appears at", null=True, blank=True, help_text="For drand, empty means an hour after the close."
    )
    source_description = models.CharField(
        "which public value",
        max_length=500,
        blank=True,
        help_text="Leave no choice: name the lottery, the date, and which of its numbers count.",
    )
    secret = models.CharField(max_length=64, blank=True, editable=False)

    # The weights that have a set in the store, and whether those sets are complete.
    weights = models.JSONField(default=list, editable=False)
    indexed = models.BooleanField(default=True, editable=False)
    # Entries up to this id were loaded without a note of which of a person's cards they came from.
    last_unnumbered_entry = models.BigIntegerField(db_default=0, default=0, editable=False)

    class Meta:
        indexes = [models.Index(fields=["state"], name="raffle_state")]
        constraints = [
            models.CheckConstraint(
                condition=Q(opens_at__lt=F("closes_at")),
                name="raffle_opens_first",
                violation_error_message="The raffle must open before it closes.",
            )
        ]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("raffles:raffle", args=[self.slug])

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @property
    def phase(self) -> str:
        """The state by the clock, which does not wait for the worker."""
        if self.state not in RUNNING:
            return self.state
        now = clock.now()
        return State.SCHEDULED if now < self.opens_at else State.OPEN if now < self.closes_at else State.CLOSED

    @property
    def source(self) -> sources.Source:
        if self.source_kind == SourceKind.SECRET:
            return sources.Secret(sources.sha256(self.secret.encode()) if self.secret else "")
        at = self.source_at or self.closes_at + sources.USUAL_DELAY
        if self.source_kind == SourceKind.DRAND:
            return sources.Drand(drand.CHAIN, drand.first_round_from(at))
        return sources.PublicEvent(self.source_description, at)

    def local(self, moment: datetime) -> str:
        return f"{moment.astimezone(self.zone):%Y-%m-%d %H:%M %Z}"


class Prize(models.Model):
    """Prizes go to the winners in the order in which they were added."""

    raffle = models.ForeignKey(Raffle, models.CASCADE, related_name="prizes")
    name = models.CharField(max_length=200)
    quantity = models.IntegerField(default=1, validators=between(1, MOST_PLACES))

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name


class Kind(models.TextChoices):
    ONCE = "once", _("Once")
    DAILY = "daily", _("Once a day")
    CODE = "code", _("A secret code")
    REFERRAL = "referral", _("Each friend who enters")
    PROFILE_COMPLETED = "profile_completed", _("A completed profile")
    FIRST_MATCH = "first_match", _("A first match while the raffle is open")
    LOADED = "loaded", _("Only from files")


# What a member can ask for. The rest is credited to them.
REQUESTED = (Kind.ONCE, Kind.DAILY, Kind.CODE, Kind.PROFILE_COMPLETED)
REPEATING = (Kind.DAILY, Kind.REFERRAL, Kind.LOADED)


class Trigger(models.Model):
    """A way to earn tickets."""

    raffle = models.ForeignKey(Raffle, models.CASCADE, related_name="triggers", db_index=False)
    key = models.CharField(
        max_length=64,
        validators=[RegexValidator(r"^[^:A-Z]+\Z", "Use lower case, and no colon.")],
        help_text="Its name in the API and in files.",
    )
    label = models.CharField(max_length=200)
    kind = models.CharField(max_length=17, choices=Kind, default=Kind.ONCE)
    weight = models.IntegerField("tickets", default=1, validators=between(1, HEAVIEST))
    mandatory = models.BooleanField(default=False)
    code = models.CharField("secret code", max_length=64, blank=True)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["raffle", "key"], name="trigger_key")]

    def __str__(self) -> str:
        return self.key


class Entrant(models.Model):
    """One person in one raffle: a member, or a guest from a file. Erasure leaves only the pseudonym and numbers."""

    raffle = models.ForeignKey(Raffle, models.CASCADE, related_name="entrants", db_index=False)
    pseudonym = models.CharField(max_length=16, default=new_pseudonym)
    profile = models.ForeignKey(Profile, models.PROTECT, null=True, related_name="+", db_index=False)
    # Whose it was before erasure. Kept until the close, so that a new account is not a new person.
    former_profile = models.ForeignKey(Profile, models.PROTECT, null=True, related_name="+", db_index=False)
    bundle = models.CharField(max_length=128, db_default="", help_text="A guest's id in files.")
    email = models.EmailField(db_default="")
    # Part of a link to claim, so that a correction ends the links that went astray.
    address_changes = models.IntegerField(db_default=0, default=0)
    # Given at the first entry that the member asks for.
    referral_code = models.CharField(max_length=12, db_default="")
    # All that was ever earned, which is what the cap limits: reinstating an entry then cannot pass it.
    earned = models.BigIntegerField(default=0)
    # The weight of the live entries. From the close on, the weight in the manifest.
    tickets = models.BigIntegerField(default=0)
    # Not disqualified, banned or erased, and has done what is mandatory.
    counts = models.BooleanField(default=False)
    disqualified = models.CharField(max_length=11, choices=Reason, db_default="")
    erased = models.BooleanField(db_default=False)

    class Meta:
        indexes = [
            models.Index(fields=["email"], name="entrant_email", condition=Q(email__gt="")),
            models.Index(fields=["former_profile"], name="entrant_former", condition=Q(former_profile__isnull=False)),
        ]
        constraints = [
            models.UniqueConstraint(fields=["raffle", "pseudonym"], name="entrant_pseudonym"),
            models.UniqueConstraint(
                fields=["profile", "raffle"], name="entrant_member", condition=Q(profile__isnull=False)
            ),
            models.UniqueConstraint(fields=["bundle", "raffle"], name="entrant_guest", condition=Q(bundle__gt="")),
            models.UniqueConstraint(fields=["referral_code"], name="entrant_code", condition=Q(referral_code__gt="")),
        ]

    def __str__(self) -> str:
        return self.pseudonym


class Alias(models.Model):
    """A further id under which files know an entrant, such as a second card's, or the hash of a former address.

    Erasure leaves only hashes.
    """

    raffle = models.ForeignKey(Raffle, models.CASCADE, related_name="+", db_index=False, db_constraint=False)
    entrant = models.ForeignKey(Entrant, models.CASCADE, related_name="aliases")
    name = models.CharField(max_length=128)
    # Counts an entrant's further cards from 1. An address has none.
    card = models.IntegerField(null=True)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["name", "raffle"], name="alias_name")]

    def __str__(self) -> str:
        return f"Alias {self.pk}"


class Entry(models.Model):
    raffle = models.ForeignKey(Raffle, models.CASCADE, related_name="entries", db_index=False, db_constraint=False)
    entrant = models.ForeignKey(Entrant, models.CASCADE, related_name="entries", db_index=False)
    trigger = models.ForeignKey(Trigger, models.RESTRICT, related_name="+", db_index=False, db_constraint=False)
    occurrence = models.CharField(max_length=128, blank=True)
    weight = models.IntegerField()
    at = models.DateTimeField(default=clock.now)
    disqualified = models.CharField(max_length=11, choices=Reason, db_default="")
    live = models.BooleanField()
    # Its score in the store: microseconds since 1970, raised whenever `live` changes.
    version = models.BigIntegerField()

    class Meta:
        verbose_name_plural = "entries"
        indexes = [models.Index(fields=["raffle", "id"], name="entry_by_raffle")]
        constraints = [models.UniqueConstraint(fields=["entrant", "trigger", "occurrence"], name="entry_once")]

    def __str__(self) -> str:
        return f"Entry {self.pk}"


class Draw(models.Model):
    """Made by the close. The fields from `value` on are filled once, by the draw."""

    raffle = models.OneToOneField(Raffle, models.CASCADE, primary_key=True)
    manifest_sha256 = models.CharField(max_length=64)
    published_at = models.DateTimeField()
    entrants = models.BigIntegerField()
    entries = models.BigIntegerField()
    tickets = models.BigIntegerField()
    value = models.TextField(blank=True)
    value_check = models.CharField(max_length=10, blank=True)
    seed = models.CharField(max_length=64, blank=True)
    order = models.JSONField(default=list)
    drawn_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.manifest_sha256

    @property
    def assurance(self) -> sources.Assurance:
        return sources.assurance(self.raffle.source, self.published_at)


class ManifestFile(models.Model):
    """Apart from the draw, so that pages do not read megabytes."""

    raffle = models.OneToOneField(Raffle, models.CASCADE, primary_key=True)
    size = models.BigIntegerField()
    zstd = models.BinaryField()

    def __str__(self) -> str:
        return f"Manifest of raffle {self.pk}"


class Removal(models.Model):
    """Takes someone out after the close, in public and for good."""

    raffle = models.ForeignKey(Raffle, models.CASCADE, related_name="removals")
    entrant = models.OneToOneField(Entrant, models.CASCADE, related_name="removal")
    reason = models.CharField(max_length=11, choices=Reason)
    at = models.DateTimeField()

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"Removal {self.pk}"


class Award(models.Model):
    """A prize offered to someone."""

    class Status(models.TextChoices):
        OFFERED = "offered"
        CLAIMED = "claimed"
        FORFEITED = "forfeited"

    raffle = models.ForeignKey(Raffle, models.CASCADE, related_name="awards")
    entrant = models.ForeignKey(Entrant, models.CASCADE, related_name="awards", db_index=False)
    prize = models.CharField(max_length=200)
    spot = models.BooleanField("spot prize", default=False)
    status = models.CharField(max_length=9, choices=Status, default=Status.OFFERED)
    offered_at = models.DateTimeField(default=clock.now)
    claim_by = models.DateTimeField()
    claimed_at = models.DateTimeField(null=True)
    details = models.TextField("how to deliver it", max_length=2000, blank=True)

    class Meta:
        verbose_name = "winner"
        indexes = [models.Index(fields=["claim_by"], name="award_due", condition=Q(status="offered"))]
        constraints = [models.UniqueConstraint(fields=["entrant", "spot"], name="award_one_each")]

    def __str__(self) -> str:
        return self.prize


class AuditRow(models.Model):
    raffle = models.ForeignKey(Raffle, models.SET_NULL, null=True, related_name="audit")
    at = models.DateTimeField(default=clock.now)
    # A name and not a key, so that it outlives the account.
    actor = models.CharField(max_length=150)
    action = models.CharField(max_length=32)
    detail = models.TextField(blank=True)
    public = models.BooleanField(default=False)
    entrant = models.ForeignKey(Entrant, models.SET_NULL, null=True, related_name="+")
    # Staff's own words about the entrant, which go when the entrant is erased.
    note = models.TextField(blank=True)

    class Meta:
        verbose_name = "audit row"
        verbose_name_plural = "audit trail"

    def __str__(self) -> str:
        return self.action
