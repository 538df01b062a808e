"""Checks the tokens that Apple and Google sign."""

import hashlib
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import jwt
from django.conf import settings
from django.utils import timezone

from cmb.errors import DomainError, UnavailableError
from matching.accounts.models import UsedToken
from matching.accounts.provider_keys import PAUSE_SECONDS, KeysUnavailableError, keys_at

CLOCK_SKEW = timedelta(seconds=60)
MAIL_DOMAINS = {
    "apple": {"icloud.com", "me.com", "mac.com", "privaterelay.appleid.com"},
    "google": {"gmail.com", "googlemail.com"},
}
_SHA256 = re.compile(r"[0-9a-f]{64}")


@dataclass(frozen=True)
class Identity:
    provider: str
    subject: str
    client_id: str
    email: str  # Empty unless the provider has verified it.
    # Only then does the provider know who has the address now. It checked any other address once, maybe years ago.
    hosts_email: bool
    token_digest: str
    expires_at: datetime


def identify(provider: str, id_token: str, nonce: str = "") -> Identity:
    claims = verified_claims(provider, id_token, required=["exp", "sub"], field="id_token")
    if not _nonce_fits(nonce, str(claims.get("nonce") or "")):
        raise refused("its nonce and the request's do not fit.", "nonce")
    if UsedToken.objects.filter(digest=digest_of(id_token)).exists():
        raise already_used()
    # Apple may write the flag as text.
    email = claims.get("email", "").lower() if claims.get("email_verified") in (True, "true") else ""
    in_workspace = provider == "google" and bool(email and claims.get("hd"))
    return Identity(
        provider=provider,
        subject=claims["sub"],
        client_id=claims["aud"] if isinstance(claims["aud"], str) else claims["aud"][0],
        email=email,
        hosts_email=in_workspace or hosts(provider, email),
        token_digest=digest_of(id_token),
        expires_at=datetime.fromtimestamp(int(claims["exp"]), UTC),
    )


def hosts(provider: str, email: str) -> bool:
    return email.rpartition("@")[2] in MAIL_DOMAINS.get(provider, ())


def verified_claims(provider: str, token: str, *, required: list[str], field: str) -> dict[str, Any]:
    configured = settings.IDENTITY_PROVIDERS[provider]
    if not configured["client_ids"]:
        message = f"This server has no CMB_{provider.upper()}_CLIENT_IDS."
        raise DomainError(message, code="provider_not_configured", field="provider")
    try:
        if not (key := keys_at(configured["keys_url"]).find(jwt.get_unverified_header(token).get("kid"))):
            raise refused(f"no key of {provider} signed it.", field)
        return jwt.decode(
            token,
            key,
            algorithms=["RS256"],
            audience=configured["client_ids"],
            issuer=configured["issuers"],
            leeway=CLOCK_SKEW,
            options={"require": required},
        )
    except KeysUnavailableError:
        message = f"The keys of {provider} cannot be fetched. Try again."
        raise UnavailableError(message, retry_after=PAUSE_SECONDS) from None
    except jwt.PyJWTError as error:
        raise refused(str(error), field) from None


def digest_of(token: str) -> str:
    """Of the signed part alone, since one signature can be spelt in several ways."""
    return hashlib.sha256(token.rpartition(".")[0].encode()).hexdigest()


def use_once(digest: str, expires_at: datetime) -> bool:
    """False for a repeat. Call it in the transaction that acts on the token."""
    return UsedToken.objects.get_or_create(digest=digest, defaults={"expires_at": expires_at + CLOCK_SKEW})[1]


def drop_expired() -> None:
    UsedToken.objects.filter(expires_at__lt=timezone.now() - CLOCK_SKEW).delete()


def refused(reason: str, field: str) -> DomainError:
    return DomainError(f"The token was refused: {reason}", code="bad_id_token", field=field)


def already_used() -> DomainError:
    return refused("it has been used. Ask the provider for a new one.", "id_token")


def _nonce_fits(sent: str, claimed: str) -> bool:
    """Whoever holds a token can read its claim, so a hash is answered only by what was hashed."""
    if _SHA256.fullmatch(claimed.lower()):
        return hashlib.sha256(sent.encode()).hexdigest() == claimed.lower()
    return sent == claimed
