"""Expiring links to photos. Every card has them, so one signature covers all of a member's photos."""

import hashlib
import hmac
import re
import time
from functools import lru_cache
from typing import Any

import msgspec
from django.conf import settings

from matching.people.models import Profile

# Links end on the hour, so that they stay the same for an hour and HTTP caches can serve them.
PERIOD_SECONDS = 3600

_GRANT = re.compile(r"([0-9a-zA-Z]{1,24})\.([0-9]{1,12})\.[0-9a-f]{32}")
_NO_PREVIEW = (None, None, None)
_decode = msgspec.json.Decoder().decode


def photo_links(owner: str, photo_keys: str, previews_json: str) -> list[dict[str, Any]]:
    """From a profile's `public_id`, `photo_keys` and `photo_previews_json`. Each link lasts one to two periods."""
    if not photo_keys:
        return []
    start, keyed = _signing()
    grant = _grant(keyed, owner, (int(time.time()) // PERIOD_SECONDS + 2) * PERIOD_SECONDS)
    previews, photos = _decode(previews_json), []
    for key in photo_keys.split():
        width, height, blurhash = previews.get(key, _NO_PREVIEW)
        url = f"{start}{key}/?grant={grant}"
        photos.append({"key": key, "url": url, "width": width, "height": height, "blurhash": blurhash})
    return photos


def photos_of(profile: Profile) -> list[dict[str, Any]]:
    return photo_links(profile.public_id, profile.photo_keys, profile.photo_previews_json)


def read_grant(grant: str) -> tuple[str, int] | None:
    """Whose photos a genuine grant opens, and the seconds that it has left, which may be negative."""
    found = _GRANT.fullmatch(grant)
    if found and hmac.compare_digest(grant, _grant(_signing()[1], found[1], int(found[2]))):
        return found[1], int(found[2]) - int(time.time())
    return None


def _grant(keyed: hashlib.blake2s, owner: str, expires: int) -> str:
    claim = f"{owner}.{expires}"
    signature = keyed.copy()
    signature.update(claim.encode())
    return f"{claim}.{signature.hexdigest()}"


@lru_cache(maxsize=1)
def _signing() -> tuple[str, hashlib.blake2s]:
    key = hashlib.sha256(f"photo links:{settings.SECRET_KEY}".encode()).digest()
    return f"{settings.PUBLIC_URL}/api/v1/photos/", hashlib.blake2s(key=key, digest_size=16)
