"""What Apple tells the server when a person stops using it for this app, or deletes their Apple Account."""

from datetime import UTC, datetime, timedelta

import msgspec
from django.db import transaction
from django.utils import timezone

from matching.accounts import erasure, providers
from matching.accounts.models import AppleGrant, ProviderLink
from matching.people import tokens
from matching.people.models import Profile, Token

# A notification need not expire by itself. It is remembered for this long, and refused afterwards.
LIFETIME = timedelta(days=30)
REVOKED = "consent-revoked"
DELETED = ("account-deleted", "account-delete")  # Apple has used both spellings.


class Event(msgspec.Struct):
    type: str
    sub: str
    event_time: float

    @property
    def seconds(self) -> float:
        """Apple writes the time in seconds or in milliseconds."""
        return self.event_time / 1000 if self.event_time > 1e11 else self.event_time


def receive(payload: str) -> None:
    claims = providers.verified_claims("apple", payload, required=["iat", "events"], field="payload")
    expires_at = datetime.fromtimestamp(int(claims["iat"]), UTC) + LIFETIME
    if expires_at < timezone.now():
        raise providers.refused("it is too old.", "payload")
    events = claims["events"]
    try:
        event = msgspec.json.decode(events, type=Event) if isinstance(events, str) else msgspec.convert(events, Event)
    except msgspec.DecodeError as error:
        raise providers.refused(f"its event cannot be read: {error}", "payload") from None
    if event.type == REVOKED or event.type in DELETED:
        with transaction.atomic():
            if providers.use_once(providers.digest_of(payload), expires_at):
                _apply(event)


def _apply(event: Event) -> None:
    links = ProviderLink.objects.filter(provider="apple", subject=event.sub)
    profile = Profile.objects.select_for_update(no_key=True).filter(pk__in=links.values("profile")).first()
    link = links.first()
    if not (profile and link):
        return
    if event.type == REVOKED and link.last_used and int(link.last_used.timestamp()) > event.seconds:
        return  # It came late, and they have agreed again since.
    AppleGrant.objects.filter(subject=event.sub).delete()
    tokens.revoke(Token.objects.filter(profile=profile))
    if event.type == REVOKED:
        return  # The link stays: Apple gives the same id if they agree again.
    other_links = ProviderLink.objects.filter(profile=profile).exclude(pk=link.pk)
    if profile.password_hash or other_links.exists() or not providers.hosts("apple", profile.email):
        link.delete()
    else:  # The mailbox went with the Apple Account, so nobody could ever sign in to delete this profile.
        erasure.erase_account(profile.pk)
