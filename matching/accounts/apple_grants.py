"""Apple's refresh tokens, which are kept only to be revoked when their member deletes the account.

A worker makes every call to Apple, so that Apple's outage stops neither a sign-in nor a deletion.
"""

import time
from datetime import timedelta

import httpx
import jwt
from django.conf import settings
from django.db import transaction
from django.utils import timezone

from cmb import events
from matching.accounts.events import AppleGrantReceived
from matching.accounts.models import AppleGrant
from matching.accounts.providers import Identity
from matching.people.models import Profile, Status

TIMEOUT_SECONDS = 10
SECRET_LIFETIME_SECONDS = 300
# Longer than the ticket with which a sign-up may still be finished.
UNASSIGNED_FOR = timedelta(hours=3)


class AppleError(Exception):
    """Apple did not take a request."""


@transaction.atomic
def keep(identity: Identity, authorization_code: str, redirect_uri: str = "") -> None:
    if not settings.IDENTITY_PROVIDERS["apple"]["private_key"]:
        return
    fresh = {"authorization_code": authorization_code, "redirect_uri": redirect_uri, "updated_at": timezone.now()}
    grant, _ = AppleGrant.objects.update_or_create(fresh, subject=identity.subject, client_id=identity.client_id)
    # They have come back, and a revocation still owed for their deleted account would end the new consent.
    AppleGrant.objects.filter(pk=grant.pk, profile__status=Status.DELETED).update(profile=None)
    events.publish(AppleGrantReceived(grant.pk))


def assign(provider: str, subject: str, profile: Profile) -> None:
    if provider == "apple":
        AppleGrant.objects.filter(subject=subject).update(profile=profile)


def settle(grant_id: str) -> None:
    row = AppleGrant.objects.filter(pk=grant_id)
    for grant in row.exclude(authorization_code=""):
        if token := _exchange(grant):
            row.update(refresh_token=token)
        row.filter(authorization_code=grant.authorization_code).update(authorization_code="", redirect_uri="")
    owed = row.filter(profile__status=Status.DELETED)
    for grant in owed:
        if grant.refresh_token:
            _call("revoke_url", grant.client_id, token=grant.refresh_token, token_type_hint="refresh_token")
        owed.delete()


def drop_unassigned() -> None:
    AppleGrant.objects.filter(profile=None, updated_at__lt=timezone.now() - UNASSIGNED_FOR).delete()


def client_secret(client_id: str) -> str:
    apple, now = settings.IDENTITY_PROVIDERS["apple"], int(time.time())
    claims = {"iss": apple["team_id"], "sub": client_id, "aud": apple["issuers"][0]}
    claims |= {"iat": now, "exp": now + SECRET_LIFETIME_SECONDS}
    return jwt.encode(claims, jwt.Key.load(apple["private_key"], "ES256"), headers={"kid": apple["key_id"]})


def _exchange(grant: AppleGrant) -> str:
    """The refresh token. Empty if the code is used, expired or someone else's."""
    form = {"redirect_uri": grant.redirect_uri} if grant.redirect_uri else {}
    reply = _call("token_url", grant.client_id, grant_type="authorization_code", code=grant.authorization_code, **form)
    if not reply.is_success:
        return ""
    tokens = reply.json()
    # It came straight from Apple over TLS, so its signature adds nothing.
    subject = jwt.decode(tokens["id_token"], options={"verify_signature": False})["sub"]
    return str(tokens["refresh_token"]) if subject == grant.subject else ""


def _call(endpoint: str, client_id: str, **form: str) -> httpx.Response:
    """Raises, so that the job is tried again, unless Apple agrees or says that the grant is dead."""
    form |= {"client_id": client_id, "client_secret": client_secret(client_id)}
    reply = httpx.post(settings.IDENTITY_PROVIDERS["apple"][endpoint], data=form, timeout=TIMEOUT_SECONDS)
    error = reply.json().get("error") if reply.status_code == 400 else reply.reason_phrase
    if not reply.is_success and error != "invalid_grant":
        raise AppleError(f"Apple answered {reply.status_code}: {error}.")
    return reply
