"""Rate limits, counted atomically in Redis."""

import ipaddress
import math
import re
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.http import HttpRequest
from django.utils.crypto import salted_hmac
from redis import RedisError

from cmb.errors import ThrottledError
from cmb.redis.client import get_client
from cmb.redis.scripts import Script

_count = Script(Path(__file__).with_suffix(".lua"))
# Some proxies write 203.0.113.9:51234 or [2001:db8::1]:51234.
_WITH_PORT = re.compile(r"^(?:([\d.]+)|\[(.+)\]):\d+$")


@dataclass(frozen=True)
class Throttle:
    name: str
    limit: int
    per: timedelta
    # With Redis down, a limit on guessing must refuse. Any other lets the request through.
    guards_a_secret: bool = False

    def spend(self, who: object) -> None:
        """Count one use, or raise ThrottledError."""
        try:
            wait = _count(get_client(), [self._key(who)], [self.limit, int(self.per.total_seconds() * 1000)])
        except RedisError:
            if self.guards_a_secret:
                raise
            return
        if wait:
            seconds = math.ceil(wait / 1000)
            raise ThrottledError(f"Too many requests ({self.name}). Try again in {seconds} s.", retry_after=seconds)

    def reset(self, who: object) -> None:
        get_client().unlink(self._key(who))

    def _key(self, who: object) -> str:
        # Hashed, since `who` may be an e-mail or network address.
        return f"throttle:{self.name}:{salted_hmac('throttle', str(who), algorithm='sha256').hexdigest()[:24]}"


def client_address(request: HttpRequest) -> str:
    """The caller's network. Only the part of X-Forwarded-For that trusted proxies wrote is believed."""
    hops = [*request.META.get("HTTP_X_FORWARDED_FOR", "").split(","), request.META.get("REMOTE_ADDR", "")]
    try:
        address = ipaddress.ip_address(_WITH_PORT.sub(r"\1\2", hops[-1 - settings.TRUSTED_PROXIES].strip()))
    except (IndexError, ValueError):
        return str(hops[-1])
    if isinstance(address, ipaddress.IPv6Address):
        # One subscriber holds a whole /64.
        return str(address.ipv4_mapped or ipaddress.ip_network((address, 64), strict=False))
    return str(address)
