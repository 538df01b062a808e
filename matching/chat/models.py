from typing import Any

from django.db import models
from django.db.models import Q
from django.utils import timezone

from matching.decisions.models import Match
from matching.people.models import Profile, Token, new_public_id

LONGEST_MESSAGE = 4000
LONGEST_CLIENT_ID = 128
LONGEST_KIND = 64
LONGEST_PUSH_TOKEN = 2000


def _member(**options: Any) -> models.ForeignKey[Profile, Profile]:
    # No constraint: profiles are never removed, and checking would lock one for each row written.
    return models.ForeignKey(
        Profile, models.DO_NOTHING, related_name="+", db_constraint=False, db_index=False, **options
    )


class Message(models.Model):
    public_id = models.CharField(max_length=24, default=new_public_id, editable=False)
    match = models.ForeignKey(Match, models.CASCADE, related_name="messages", db_index=False)
    sender = _member()
    client_id = models.CharField(
        max_length=LONGEST_CLIENT_ID, blank=True, help_text="The sender's own id for it. Empty for a like's note."
    )
    text = models.TextField(max_length=LONGEST_MESSAGE)
    created_at = models.DateTimeField(default=timezone.now)
    retracted_at = models.DateTimeField(
        null=True, blank=True, help_text="When its sender took it back. The text stays, for reports alone."
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["public_id"], name="message_public_id"),
            models.UniqueConstraint(fields=["match", "sender", "client_id"], name="message_client_id"),
        ]
        indexes = [models.Index(fields=["match", "created_at", "id"], name="message_newest")]

    def __str__(self) -> str:
        return f"Message {self.public_id}"


class Thread(models.Model):
    """A live conversation as one of its two people has it. Both rows appear with the first message."""

    match = models.ForeignKey(Match, models.CASCADE, related_name="threads", db_index=False)
    owner = _member()
    other = _member()
    last_message = models.ForeignKey(Message, models.DO_NOTHING, related_name="+", db_constraint=False, db_index=False)
    last_at = models.DateTimeField()
    read_until = models.DateTimeField(null=True, blank=True, help_text="The time of the newest message read.")
    unread = models.IntegerField(db_default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["match", "owner"], name="thread_side")]
        indexes = [
            models.Index(fields=["owner", "last_at", "id"], name="thread_newest"),
            models.Index(fields=["owner", "other", "unread"], condition=Q(unread__gt=0), name="thread_unread"),
        ]

    def __str__(self) -> str:
        return f"{self.owner_id} with {self.other_id}"


class ChangeCounter(models.Model):
    """The number of a member's last change. Its row lock makes their changes commit in the order of their numbers."""

    member = models.IntegerField(primary_key=True)
    last = models.BigIntegerField()

    def __str__(self) -> str:
        return f"{self.member} at {self.last}"


class ChangeKind(models.TextChoices):
    MATCH = "match"
    UNMATCH = "unmatch"
    MESSAGE = "message"
    READ = "read"
    HISTORY = "history"  # Messages came other than one by one, so the app fetches them again.
    RETRACT = "retract"
    PROFILE = "profile"
    LIKE = "like"


class Change(models.Model):
    """One entry in a member's log. It names what changed; the content is read when the log is."""

    owner = _member()
    number = models.BigIntegerField()
    kind = models.CharField(max_length=8, choices=ChangeKind)
    match = models.CharField(max_length=24, help_text="The public id, which outlives the match. Empty for a like.")
    liker = _member(null=True, blank=True)
    message = models.ForeignKey(
        Message, models.DO_NOTHING, null=True, blank=True, related_name="+", db_constraint=False, db_index=False
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["owner", "number"], name="change_number")]
        indexes = [
            models.Index(fields=["match", "kind"], name="change_match"),
            models.Index(fields=["liker"], condition=Q(liker__isnull=False), name="change_liker"),
        ]

    def __str__(self) -> str:
        return f"Change {self.number} of {self.owner_id}"


class Notification(models.Model):
    public_id = models.CharField(max_length=24, default=new_public_id, editable=False)
    owner = _member()
    kind = models.CharField(max_length=LONGEST_KIND)
    key = models.CharField(max_length=200, help_text="What it is about. A member is told of each thing once.")
    data = models.JSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)
    read = models.BooleanField(db_default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["public_id"], name="notification_public_id"),
            models.UniqueConstraint(fields=["owner", "kind", "key"], name="notification_once"),
        ]
        indexes = [
            models.Index(fields=["owner", "created_at", "id"], name="notification_newest"),
            models.Index(fields=["owner"], condition=Q(read=False), name="notification_unread"),
            models.Index(fields=["created_at"], name="notification_age"),
        ]

    def __str__(self) -> str:
        return f"{self.kind} for {self.owner_id}"


class Mute(models.Model):
    """A kind of notification that reaches a member's inbox without a push."""

    owner = _member()
    kind = models.CharField(max_length=LONGEST_KIND)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["owner", "kind"], name="mute_kind")]

    def __str__(self) -> str:
        return f"{self.owner_id} mutes {self.kind}"


class PreviewOptOut(models.Model):
    """A member whose pushes show no names and no text."""

    owner = models.OneToOneField(Profile, models.CASCADE, primary_key=True, related_name="+")

    def __str__(self) -> str:
        return f"{self.owner_id} hides previews"


class PushService(models.TextChoices):
    APNS = "apns"
    FCM = "fcm"
    EXPO = "expo"
    WEB = "web"


class PushToken(models.Model):
    """Where one device gets pushes. It goes with the device's API token, so signing out stops them."""

    api_token = models.OneToOneField(Token, models.CASCADE, primary_key=True, related_name="push_token")
    service = models.CharField(max_length=8, choices=PushService)
    token = models.CharField(max_length=LONGEST_PUSH_TOKEN)
    registered_at = models.DateTimeField(null=True, help_text="A service's earlier word that it is dead is ignored.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["token"], name="push_token_once")]

    def __str__(self) -> str:
        return f"{self.service} for token {self.api_token_id}"
