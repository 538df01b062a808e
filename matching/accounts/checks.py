from importlib.util import find_spec
from typing import Any

from django.conf import settings
from django.core.checks import CheckMessage, Error, Warning, register


@register("cmb")
def check_accounts(**_: Any) -> list[CheckMessage]:
    found: list[CheckMessage] = []
    if settings.PUBLIC_URL.startswith("https:") and not settings.EMAIL_HOST:
        message = "E-mail goes to the console, so nobody can sign up, and the log holds codes that open accounts."
        found.append(Warning(message, hint="Set CMB_SMTP_HOST.", id="accounts.W001"))
    if settings.PHOTO_BUCKET and not find_spec("storages"):
        hint = "Install cmb[s3]."
        found.append(Error("CMB_S3_BUCKET is set, but S3 support is not installed.", hint=hint, id="accounts.E001"))
    return found
