import secrets
from collections.abc import Mapping
from typing import Any

import msgspec
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Lower
from django.utils import timezone as clock

from cmb.countries import validate_country
from cmb.languages import LONGEST_TAG
from matching.people import derived
from matching.people.preferences import (
    FARTHEST_KM,
    GENDER_NAMES,
    OLDEST,
    ONLY_VERIFIED,
    VERIFIED,
    YOUNGEST,
    gender_names,
)
from matching.people.validators import MOST_PROMPTS, validate_adult, validate_prompts, validate_time_zone


def new_public_id() -> str:
    return secrets.token_hex(12)


def new_public_ids(count: int) -> list[str]:
    """For a load, where a system call for each would add up."""
    digits = secrets.token_hex(12 * count)
    return [digits[start : start + 24] for start in range(0, len(digits), 24)]


def between(low: float, high: float) -> list[Any]:
    return [MinValueValidator(low), MaxValueValidator(high)]


class Status(models.TextChoices):
    ACTIVE = "active"
    PAUSED = "paused"  # In nobody's feed, but still in their likes and matches.
    BANNED = "banned"
    DELETED = "deleted"


PRESENT = (Status.ACTIVE.value, Status.PAUSED.value)


class Profile(models.Model):
    """A member. Change one through `services`, which keeps Redis in step. Rows are never removed."""

    # 32 bits, as the Redis indexes and Spark's ALS need.
    id = models.AutoField(primary_key=True)
    public_id = models.CharField(max_length=24, default=new_public_id, editable=False)
    external_id = models.CharField(max_length=128, blank=True, help_text="The id in batch files.")
    status = models.CharField(max_length=8, choices=Status, default=Status.ACTIVE)
    # In nobody's feed or likes until a moderator has looked. Only `screening.holds` writes it.
    held = models.BooleanField(db_default=False, default=False, editable=False)
    incognito = models.BooleanField(db_default=False, default=False, help_text="Seen only by those whom they like.")
    # Has no feed and is in nobody's. Only `verification.phones` writes it.
    needs_phone = models.BooleanField(db_default=False, default=False, editable=False)
    # Use `verified` and `only_verified`. They share a column so as to share a byte of the geo index.
    badge = models.SmallIntegerField(db_default=0, default=0, editable=False)

    name = models.CharField(max_length=100)
    gender = models.SmallIntegerField(choices=GENDER_NAMES)
    birth_date = models.DateField(validators=[validate_adult])
    bio = models.TextField(max_length=2000, blank=True)
    # Text rather than jsonb, which PostgreSQL would have to print for every card. Use `prompts`.
    prompts_json = models.TextField(default="[]", db_default="[]", editable=False)
    # The keys of the photos on show, in order and joined by spaces, so that a card needs no join. See `photos`.
    photo_keys = models.TextField(default="", db_default="", editable=False)
    # By key, each one's width, height and BlurHash.
    photo_previews_json = models.TextField(default="{}", db_default="{}", editable=False)
    # Write these three through `attributes.answers`. The first holds every answer, hidden and retired ones too.
    attributes_json = models.TextField(default="{}", db_default="{}", editable=False)
    # Per key, whether the member shows it. A key that is absent is shown unless it is sensitive.
    visibility_json = models.TextField(default="{}", db_default="{}", editable=False)
    # The answers that others may know of, ready for a card.
    shown_attributes_json = models.TextField(default="{}", db_default="{}", editable=False)
    dealbreakers_json = models.TextField(default="{}", db_default="{}", editable=False)
    # The shown answers and the dealbreakers in force, as searches read them. See `attributes.packing`.
    packed_answers = models.TextField(default="", db_default="", editable=False)
    packed_dealbreakers = models.TextField(default="", db_default="", editable=False)
    packed_options = models.TextField(default="", db_default="", editable=False)
    packed_record = models.TextField(default="", db_default="", editable=False)
    email = models.EmailField(blank=True)
    password_hash = models.CharField(max_length=256, blank=True, editable=False)
    timezone = models.CharField(max_length=64, default="UTC", validators=[validate_time_zone])
    country = models.CharField(max_length=2, blank=True, validators=[validate_country])
    # Read it through `cmb.languages`: it may be empty, or one that is not offered.
    language = models.CharField(max_length=LONGEST_TAG, blank=True, db_default="", default="")
    latitude = models.FloatField(validators=between(-90, 90), help_text="Snapped to about 1 km when saved.")
    longitude = models.FloatField(validators=between(-180, 180))

    seeks = models.SmallIntegerField(choices={bits: ", ".join(gender_names(bits)) for bits in range(1, 8)})
    min_age = models.SmallIntegerField(default=YOUNGEST, validators=between(YOUNGEST, OLDEST))
    max_age = models.SmallIntegerField(default=OLDEST, validators=between(YOUNGEST, OLDEST))
    max_distance_km = models.SmallIntegerField(default=50, validators=between(1, FARTHEST_KM))

    created_at = models.DateTimeField(default=clock.now, editable=False)
    last_active = models.DateTimeField(null=True, blank=True, editable=False)
    # When the contact list last changed, in Unix seconds: counts of mutual friends from before then are stale.
    contacts_changed = models.BigIntegerField(db_default=0, editable=False)
    # Unchanged since a file wrote it, so a later file may replace it.
    as_loaded = models.BooleanField(db_default=False, editable=False)

    # See `derived`.
    cell = models.IntegerField(editable=False)
    x = models.FloatField(editable=False)
    y = models.FloatField(editable=False)
    z = models.FloatField(editable=False)
    reach = models.FloatField(editable=False)
    born = models.IntegerField(editable=False)
    fingerprint = models.IntegerField(editable=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["public_id"], name="profile_public_id"),
            models.UniqueConstraint(fields=["external_id"], name="profile_external_id"),
            models.UniqueConstraint(
                fields=["email"],
                condition=Q(email__gt="") & ~Q(status="deleted"),
                name="profile_email",
                violation_error_message="Another member has this e-mail address.",
            ),
            models.CheckConstraint(condition=Q(min_age__lte=F("max_age")), name="profile_age_range"),
        ]
        indexes = [models.Index(Lower("name"), name="profile_name")]

    def __str__(self) -> str:
        return f"{self.name} ({self.external_id})"

    def save(self, *args: Any, stored: Mapping[str, Any] | None = None, **kwargs: Any) -> None:
        """Given the `stored` values of a locked row, it writes only those that differ."""
        self.as_loaded = False
        self.email = self.email.lower()
        self.fill_derived()
        if stored:
            names = (field.attname for field in self._meta.concrete_fields)
            kwargs["update_fields"] = [name for name in names if getattr(self, name) != stored[name]]
        super().save(*args, **kwargs)

    @property
    def prompts(self) -> list[dict[str, str]]:
        return list(msgspec.json.decode(self.prompts_json))

    @prompts.setter
    def prompts(self, prompts: list[dict[str, str]]) -> None:
        validate_prompts(prompts)
        self.prompts_json = msgspec.json.encode(prompts).decode()

    @property
    def verified(self) -> bool:
        """Only `verification.selfies` sets it."""
        return bool(self.badge & VERIFIED)

    @verified.setter
    def verified(self, is_so: bool) -> None:
        self.badge = self.badge & ~VERIFIED | VERIFIED * is_so

    @property
    def only_verified(self) -> bool:
        return bool(self.badge & ONLY_VERIFIED)

    @only_verified.setter
    def only_verified(self, is_so: bool) -> None:
        self.badge = self.badge & ~ONLY_VERIFIED | ONLY_VERIFIED * is_so

    def clean(self) -> None:
        if self.min_age is not None and self.max_age is not None and self.min_age > self.max_age:
            raise ValidationError({"min_age": ValidationError("min_age is above max_age.", "max_value")})

    def fill_derived(self) -> None:
        self.external_id = self.external_id or self.public_id
        for name, value in derived.derive({name: getattr(self, name) for name in derived.SOURCES}).items():
            setattr(self, name, value.item())


class Attribute(models.Model):
    """A profile field of this app's own. Rows are never removed, so a slot is never used twice."""

    class Kind(models.TextChoices):
        CHOICE = "choice"
        CHOICES = "choices"
        NUMBER = "number"
        TEXT = "text"

    key = models.CharField(max_length=40, editable=False)
    kind = models.CharField(max_length=8, choices=Kind, editable=False)
    label = models.CharField(max_length=100)
    # As the file last had it, so that loading the same file does not undo what staff have edited.
    loaded_label = models.CharField(max_length=100, editable=False)
    position = models.IntegerField(editable=False)
    sensitive = models.BooleanField(default=False, editable=False)
    retired = models.BooleanField(default=False, editable=False)
    min = models.IntegerField(null=True, editable=False)
    max = models.IntegerField(null=True, editable=False, help_text="Of a number, of choices made, or of characters.")
    slot = models.IntegerField(null=True, editable=False, help_text="Set once it has been a number.")

    class Meta:
        ordering = ["retired", "position", "pk"]
        constraints = [
            models.UniqueConstraint(fields=["key"], name="attribute_key"),
            models.UniqueConstraint(fields=["slot"], name="attribute_slot"),
        ]

    def __str__(self) -> str:
        return self.label


class AttributeOption(models.Model):
    """Rows are never removed, so a bit is never used twice."""

    attribute = models.ForeignKey(Attribute, models.PROTECT, related_name="options", db_index=False)
    key = models.CharField(max_length=40, editable=False)
    label = models.CharField(max_length=100)
    loaded_label = models.CharField(max_length=100, editable=False)
    position = models.IntegerField(editable=False)
    retired = models.BooleanField(default=False, editable=False)
    bit = models.IntegerField(editable=False)

    class Meta:
        verbose_name = "option"
        ordering = ["retired", "position", "pk"]
        constraints = [
            models.UniqueConstraint(fields=["attribute", "key"], name="attribute_option_key"),
            models.UniqueConstraint(fields=["bit"], name="attribute_option_bit"),
        ]

    def __str__(self) -> str:
        return self.label


class AttributeSettings(models.Model):
    """One row, or none before the first file is loaded."""

    # Random rather than counted, so that a restored or rolled-back database cannot repeat one with other contents.
    version = models.CharField(max_length=24, default=new_public_id)
    prompt_questions = models.JSONField(default=list, help_text="With none, members write their own.")
    most_prompts = models.SmallIntegerField(default=MOST_PROMPTS)
    translations = models.JSONField(default=dict, help_text="By language. See `definitions.Translation`.")

    def __str__(self) -> str:
        return f"Attributes at version {self.version}"


class Token(models.Model):
    """An API token, which members know as a signed-in device. Only its hash is kept."""

    profile = models.ForeignKey(Profile, models.CASCADE, related_name="tokens")
    public_id = models.CharField(max_length=24, default=new_public_id, editable=False)
    digest = models.CharField(max_length=64, editable=False)
    device = models.CharField(max_length=100, blank=True)
    created_at = models.DateTimeField(default=clock.now)
    last_used = models.DateTimeField(null=True, editable=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["digest"], name="token_digest")]

    def __str__(self) -> str:
        return f"Token {self.pk}"


class Photo(models.Model):
    """An upload. The row is written before its files, so that storage holds nothing that SQL does not know of."""

    class State(models.TextChoices):
        ARRIVING = "arriving"
        SHOWN = "shown"
        REMOVED = "removed"  # The files go. The row stays, so that a reloaded file does not bring the photo back.

    profile = models.ForeignKey(Profile, models.CASCADE, related_name="photos")
    key = models.CharField(max_length=24, default=new_public_id, editable=False)
    state = models.CharField(max_length=8, choices=State, default=State.ARRIVING, editable=False)
    source_digest = models.CharField(max_length=64, editable=False, help_text="SHA-256 of the file as it came.")
    perceptual_hash = models.BigIntegerField(null=True, editable=False, help_text="See `perceptual`.")
    needs_preview = models.BooleanField(db_default=True, editable=False, help_text="Stored by 0.1.0, and unread since.")
    created_at = models.DateTimeField(default=clock.now, editable=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["key"], name="photo_key")]
        indexes = [
            models.Index(fields=["state", "created_at"], name="photo_newest"),
            models.Index(fields=["id"], condition=Q(needs_preview=True), name="photo_needs_preview"),
        ]

    def __str__(self) -> str:
        return f"Photo {self.key}"


class IdentityHash(models.Model):
    """A keyed hash of a way in which a member signs in, or once did. See `identities`."""

    # No constraint, as in Block.
    profile = models.ForeignKey(Profile, models.CASCADE, related_name="identity_hashes", db_constraint=False)
    digest = models.CharField(max_length=64, editable=False)
    banned = models.BooleanField(default=False, help_text="A ban that outlives the deleted account.")
    # Set while this is a live account's present mailbox. New accounts all ask for 0, so only one gets it. Higher
    # numbers are those of accounts from before that rule, which may share a mailbox.
    slot = models.IntegerField(null=True, editable=False)
    signs_in = models.BooleanField(db_default=True, help_text="False for the birth date of a deleted account.")

    class Meta:
        db_table = "people_identitymark"
        constraints = [
            models.UniqueConstraint(fields=["digest", "profile"], name="identity_mark"),
            models.UniqueConstraint(fields=["digest", "slot"], condition=Q(slot__isnull=False), name="mailbox_slot"),
        ]

    def __str__(self) -> str:
        return f"Identity hash of {self.profile_id}"


class Block(models.Model):
    """Hides two people from each other, everywhere."""

    # No foreign key constraints: profiles are never removed, and checking costs a load as much as writing does.
    blocker = models.ForeignKey(Profile, models.CASCADE, related_name="blocks", db_constraint=False, db_index=False)
    blocked = models.ForeignKey(Profile, models.CASCADE, related_name="blocked_by", db_constraint=False)
    created_at = models.DateTimeField(default=clock.now)
    inherited = models.BooleanField(
        db_default=False, help_text="Follows from a block between other accounts of these two. No member sees it."
    )
    # What the blocker knew at the time. Their list shows this, so that it tells nothing of what happened later.
    known_name = models.CharField(max_length=100, db_default="", editable=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["blocker", "blocked"], name="block_pair"),
            models.CheckConstraint(condition=~Q(blocker=F("blocked")), name="block_not_self"),
        ]

    def __str__(self) -> str:
        return f"{self.blocker_id} blocks {self.blocked_id}"


class LiftedBlock(models.Model):
    """Keeps a reloaded file from bringing back a block that its owner has lifted."""

    blocker = models.ForeignKey(Profile, models.CASCADE, related_name="+", db_index=False)
    blocked = models.ForeignKey(Profile, models.CASCADE, related_name="+", db_index=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["blocker", "blocked"], name="lifted_block_pair")]

    def __str__(self) -> str:
        return f"{self.blocker_id} unblocked {self.blocked_id}"


class Plan(models.Model):
    """What a member may do. With no plan and no default, they may do everything within the feed settings."""

    key = models.CharField(
        max_length=40,
        unique=True,
        validators=[RegexValidator(r"\A[a-z0-9][a-z0-9_.-]*\Z", "Use lower-case letters, digits and _ . - only.")],
        help_text="How apps, files and your billing name it. It cannot be changed.",
    )
    name = models.CharField(max_length=100)
    is_default = models.BooleanField("default", default=False, help_text="Members who have no other plan get this one.")
    daily_cards = models.PositiveIntegerField(null=True, blank=True, help_text="From noon to noon. Empty is no limit.")
    daily_likes = models.PositiveIntegerField(null=True, blank=True, help_text="From noon to noon. Empty is no limit.")
    sees_likes = models.BooleanField("sees who likes them", default=True, help_text="Otherwise, only how many do.")
    undo = models.BooleanField("can undo a pass", default=True)
    all_dealbreakers = models.BooleanField("any attribute may be a dealbreaker", default=True)
    dealbreakers = models.ManyToManyField(Attribute, blank=True, related_name="+", verbose_name="or only these")

    class Meta:
        ordering = ["key"]
        constraints = [
            models.UniqueConstraint(
                fields=["is_default"],
                condition=Q(is_default=True),
                name="one_default_plan",
                violation_error_message="Another plan is the default. Change that one first.",
            )
        ]

    def __str__(self) -> str:
        return self.name


class Membership(models.Model):
    """The latest word on a member's plan. It outlives the plan's end, so that an older word is known to be older."""

    profile = models.OneToOneField(Profile, models.CASCADE, primary_key=True, related_name="+")
    plan = models.ForeignKey(Plan, models.PROTECT, null=True, blank=True, help_text="Empty is the default plan.")
    until = models.DateTimeField(null=True, blank=True, help_text="In UTC. Empty is for good.")
    as_of = models.DateTimeField(editable=False)
    ends_unannounced = models.BooleanField(db_default=False, editable=False)

    class Meta:
        verbose_name = "member's plan"
        verbose_name_plural = "members' plans"
        indexes = [models.Index(fields=["until"], condition=Q(ends_unannounced=True), name="membership_ending")]

    def __str__(self) -> str:
        return f"Plan of member {self.pk}"
