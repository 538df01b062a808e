"""Rate limits, counted atomically in Redis or in SQL. No outage lifts one."""

import ipaddress
import math
import re
import time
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
from cmb.sql import Statement

_count = Script(Path(__file__).with_suffix(".lua"))
# Counts a use if the query that it is given has a row. It takes `Throttle.parameters`.
COUNT_SQL = """INSERT INTO cmb_throttlewindow AS w (key, used, ends) SELECT :key, 1, :ends {}
    ON CONFLICT (key) DO UPDATE
    SET used = CASE WHEN w.ends > :millis THEN w.used + 1 ELSE 1 END,
        ends = CASE WHEN w.ends > :millis THEN w.ends ELSE excluded.ends END
    RETURNING used, ends"""
_count_in_sql = Statement(COUNT_SQL.format("WHERE true"))
_drop_window = Statement("DELETE FROM cmb_throttlewindow WHERE key = :key")
_drop_ended = Statement("DELETE FROM cmb_throttlewindow WHERE ends <= :now")
# Some proxies write 203.0.113.9:51234 or [2001:db8::1]:51234.
_WITH_PORT = re.compile(r"^(?:([\d.]+)|\[(.+)\]):\d+$")


@dataclass(frozen=True)
class Throttle:
    name: str
    limit: int
    per: timedelta
    # With Redis down, a limit on guessing refuses. Any other opens a window in SQL.
    guards_a_secret: bool = False
    # Always counted in SQL, so that neither an outage nor a loss of Redis's data opens a second window.
    durable: bool = False

    def spend(self, who: object) -> None:
        """Count one use, or raise ThrottledError. Call it outside a transaction, whose rollback would undo a count."""
        if wait := self._count(self._key(who), int(self.per.total_seconds() * 1000)):
            raise self._refusal(wait)

    def parameters(self, who: object) -> dict[str, object]:
        """For a durable limit that is counted by `COUNT_SQL` within another statement. `check` gets what it returns."""
        now = _now()
        return {"key": self._key(who), "millis": now, "ends": now + int(self.per.total_seconds() * 1000)}

    def check(self, used: int, ends: int) -> None:
        if used > self.limit:
            raise self._refusal(max(1, ends - _now()))

    def _refusal(self, milliseconds: int) -> ThrottledError:
        seconds = math.ceil(milliseconds / 1000)
        return ThrottledError(f"Too many requests ({self.name}). Try again in {seconds} s.", retry_after=seconds)

    def reset(self, who: object) -> None:
        if not self.guards_a_secret or self.durable:
            _drop_window.rows(key=self._key(who))
        if not self.durable:
            get_client().unlink(self._key(who))

    def _count(self, key: str, window: int) -> int:
        """The milliseconds to wait, or 0."""
        if not self.durable:
            try:
                return int(_count(get_client(), [key], [self.limit, window]))
            except RedisError:
                if self.guards_a_secret:
                    raise
        now = _now()
        ((used, ends),) = _count_in_sql.rows(key=key, millis=now, ends=now + window)
        return int(ends - now) if used > self.limit else 0

    def _key(self, who: object) -> str:
        # Hashed, since `who` may be an e-mail or network address.
        return f"throttle:{self.name}:{salted_hmac('throttle', str(who), algorithm='sha256').hexdigest()[:24]}"


def drop_ended_windows() -> None:
    _drop_ended.rows(now=_now())


def _now() -> int:
    return time.time_ns() // 1_000_000


def client_address(request: HttpRequest) -> str:
    """The caller's network. Only the part of X-Forwarded-For that trusted proxies wrote is believed."""
    hops = [*request.META.get("HTTP_X_FORWARDED_FOR", "").split(","), request.META.get("REMOTE_ADDR", "")]
    try:
        address = ipaddress.ip_address(_WITH_PORT.sub(r"\1\2", hops[-1 - settings.TRUSTED_PROXIES].strip()))
    except IndexError, ValueError:
        return str(hops[-1])
    if isinstance(address, ipaddress.IPv6Address):
        # One subscriber holds a whole /64.
        return str(address.ipv4_mapped or ipaddress.ip_network((address, 64), strict=False))
    return str(address)
