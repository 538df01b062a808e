"""Checks the identity tokens that Apple's and Google's sign-in kits give an app."""

from dataclasses import dataclass
from functools import cache

import jwt
from django.conf import settings

from cmb.errors import DomainError, UnavailableError

CLOCK_SKEW_SECONDS = 60


@dataclass(frozen=True)
class Identity:
    provider: str
    subject: str
    email: str  # Empty unless the provider has verified it.
    # Whether the provider knows that the person has the address now. Google checked an outside address only once.
    email_is_current: bool


def identify(provider: str, id_token: str) -> Identity:
    configured = settings.IDENTITY_PROVIDERS[provider]
    if not configured["client_ids"]:
        message = f"This server has no CMB_{provider.upper()}_CLIENT_IDS."
        raise DomainError(message, code="provider_not_configured", field="provider")
    try:
        claims = jwt.decode(
            id_token,
            _keys(configured["keys_url"]).get_signing_key_from_jwt(id_token).key,
            algorithms=["RS256"],
            audience=configured["client_ids"],
            issuer=configured["issuers"],
            leeway=CLOCK_SKEW_SECONDS,
            options={"require": ["exp", "sub"]},
        )
    except jwt.PyJWKClientConnectionError:
        raise UnavailableError(f"The keys of {provider} cannot be fetched. Try again.", retry_after=5) from None
    except jwt.PyJWTError as error:
        raise DomainError(f"The token was refused: {error}", code="bad_id_token", field="id_token") from None
    # Apple may write the flag as text.
    email = claims.get("email", "").lower() if claims.get("email_verified") in (True, "true") else ""
    is_current = provider == "apple" or email.endswith("@gmail.com") or "hd" in claims
    return Identity(provider, claims["sub"], email, is_current)


@cache
def _keys(url: str) -> jwt.PyJWKClient:
    return jwt.PyJWKClient(url, lifespan=3600, timeout=5)
