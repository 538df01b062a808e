from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone

from matching.people.models import Profile, Status, new_public_id

LONGEST_DETAILS = 2000


class ReportReason(models.TextChoices):
    HARASSMENT = "harassment"
    SPAM = "spam"
    SCAM = "scam"
    FAKE_PROFILE = "fake_profile"
    INAPPROPRIATE = "inappropriate"
    UNDERAGE = "underage"
    OFFLINE_HARM = "offline_harm"
    OTHER = "other"


class ReportStatus(models.TextChoices):
    OPEN = "open"
    DISMISSED = "dismissed"
    ACTIONED = "actioned"


class Report(models.Model):
    public_id = models.CharField(max_length=24, default=new_public_id, editable=False)
    reporter = models.ForeignKey(Profile, models.CASCADE, related_name="reports_made")
    reported = models.ForeignKey(Profile, models.CASCADE, related_name="reports")
    reason = models.CharField(max_length=16, choices=ReportReason)
    details = models.TextField(max_length=LONGEST_DETAILS, blank=True)
    message = models.CharField(max_length=64, blank=True, help_text="The public id of the reported message.")
    evidence = models.JSONField(default=dict, editable=False, help_text="Copied when the report was made.")
    created_at = models.DateTimeField(default=timezone.now)

    status = models.CharField(max_length=9, choices=ReportStatus, default=ReportStatus.OPEN)
    closed_at = models.DateTimeField(null=True, blank=True)
    closed_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+")

    class Meta:
        indexes = [
            models.Index(fields=["status", "created_at"], name="report_queue"),
            models.Index(fields=["closed_at"], name="report_closed"),
        ]

    def __str__(self) -> str:
        return f"Report {self.pk}: {self.get_reason_display()}"


class SanctionKind(models.TextChoices):
    WARNING = "warning"
    SUSPENSION = "suspension"
    BAN = "ban"
    UNBAN = "unban"
    EXPIRY = "expiry", "Suspension ended"


class Sanction(models.Model):
    """One step in a member's record."""

    profile = models.ForeignKey(Profile, models.CASCADE, related_name="sanctions")
    kind = models.CharField(max_length=10, choices=SanctionKind)
    reason = models.TextField(max_length=LONGEST_DETAILS, blank=True, help_text="A warning's is shown to the member.")
    message = models.TextField(
        max_length=LONGEST_DETAILS, blank=True, db_default="", help_text="What the member is told by e-mail."
    )
    by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+")
    report = models.ForeignKey(Report, models.SET_NULL, null=True, blank=True, related_name="sanctions")
    created_at = models.DateTimeField(default=timezone.now)
    until = models.DateTimeField(null=True, blank=True, help_text="When a suspension ends.")
    in_force = models.BooleanField(default=False, help_text="The ban or suspension that bars the member now.")
    status_before = models.CharField(max_length=8, choices=Status, blank=True, help_text="What lifting it restores.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["profile"], condition=Q(in_force=True), name="sanction_one")]
        indexes = [models.Index(fields=["until"], condition=Q(in_force=True), name="sanction_ending")]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} for {self.profile_id}"


class Appeal(models.Model):
    """A member's one request to have a ban or a suspension looked at again."""

    profile = models.ForeignKey(Profile, models.CASCADE, related_name="appeals")
    sanction = models.OneToOneField(
        Sanction, models.CASCADE, null=True, related_name="+", help_text="Empty for someone loaded as banned."
    )
    text = models.TextField(max_length=LONGEST_DETAILS)
    created_at = models.DateTimeField(default=timezone.now)

    granted = models.BooleanField(null=True, help_text="Empty until it is answered.")
    answer = models.TextField(max_length=LONGEST_DETAILS, blank=True)
    answered_at = models.DateTimeField(null=True, blank=True)
    answered_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+")

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["created_at"], condition=Q(granted=None), name="appeal_waiting")]

    def __str__(self) -> str:
        return f"Appeal {self.pk}"


class SealedRecord(models.Model):
    """An encrypted part of a deleted member's account, which only a report opens. See `sealing`."""

    # No constraints: profiles are never removed, and checking would lock one for each row written.
    member = models.ForeignKey(Profile, models.DO_NOTHING, related_name="+", db_constraint=False, db_index=False)
    reporter = models.ForeignKey(
        Profile,
        models.DO_NOTHING,
        null=True,
        blank=True,
        related_name="+",
        db_constraint=False,
        help_text="Whose report may open it. Empty: anyone the member dealt with.",
    )
    section = models.CharField(max_length=32)
    content = models.BinaryField()
    deleted_at = models.DateTimeField(default=timezone.now, help_text="When the account was deleted.")

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["member", "reporter", "section"], name="sealed_for_reporter"),
            models.UniqueConstraint(fields=["member", "section"], condition=Q(reporter=None), name="sealed_for_all"),
        ]
        indexes = [models.Index(fields=["deleted_at"], name="sealed_age")]

    def __str__(self) -> str:
        return f"Sealed {self.section} of {self.member_id}"
