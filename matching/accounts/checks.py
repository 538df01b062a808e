from importlib.util import find_spec
from typing import Any

from django.conf import settings
from django.core.checks import CheckMessage, Error, Warning, register
from jwt import PyJWTError

from cmb import mail
from matching.accounts.apple_grants import client_secret


@register("cmb")
def check_accounts(**_: Any) -> list[CheckMessage]:
    found: list[CheckMessage] = []
    if settings.PUBLIC_URL.startswith("https:") and mail.is_printed():
        message = "E-mail goes to the console, so nobody can sign up, and the log holds codes that open accounts."
        found.append(Warning(message, hint="Set CMB_SMTP_HOST.", id="accounts.W001"))
    if settings.PHOTO_BUCKET and not find_spec("storages"):
        hint = "Install cmb[s3]."
        found.append(Error("CMB_S3_BUCKET is set, but S3 support is not installed.", hint=hint, id="accounts.E001"))
    return found + _check_apple()


def _check_apple() -> list[CheckMessage]:
    apple = settings.IDENTITY_PROVIDERS["apple"]
    given = [apple[name] for name in ("team_id", "key_id", "private_key")]
    hint = "Set CMB_APPLE_TEAM_ID, CMB_APPLE_KEY_ID and CMB_APPLE_PRIVATE_KEY, the text of the key's .p8 file."
    if not any(given):
        message = "Apple's tokens are not revoked when an account is deleted, which App Review asks for."
        return [Warning(message, hint=hint, id="accounts.W002")] if apple["client_ids"] else []
    if not all(given):
        return [Error("Apple's credentials are incomplete.", hint=hint, id="accounts.E002")]
    try:
        client_secret("check")
    except ValueError, TypeError, PyJWTError:
        return [Error("CMB_APPLE_PRIVATE_KEY is not a P-256 private key in PEM.", hint=hint, id="accounts.E003")]
    return []
