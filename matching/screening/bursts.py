"""Holding a new account that likes people faster than anyone could look at them.

burst:{<member>}   how many likes they sent in this window, with which it expires.
"""

from datetime import timedelta
from functools import partial
from pathlib import Path

from django.conf import settings
from django.db.models import F, Q
from django.utils import timezone
from redis import Redis

from cmb.redis import deferred
from cmb.redis.scripts import Script
from matching.people.models import Profile
from matching.screening import checks, holds
from matching.screening.models import HoldStatus
from matching.screening.reported import ESTABLISHED_AFTER

KEYS = "burst:{*"
WINDOW = timedelta(seconds=30)
# Four a second, and more than one full request of swipes.
MOST_LIKES = 120
_HOLD_KEY = "burst"

_count = Script(Path(__file__).with_suffix(".lua"))


def count(client: Redis, member: int, likes: int) -> None:
    if likes and checks.is_on(checks.BURSTS):
        deferred.call(client, _count, [key(member)], (WINDOW.seconds, likes), partial(_hold_if_too_many, member))


def key(member: int) -> str:
    return f"burst:{{{member}}}"


def _hold_if_too_many(member: int, likes: int) -> None:
    if likes <= max(MOST_LIKES, settings.LIKES_CEILING // 4):
        return
    is_new = Q(external_id=F("public_id"), created_at__gt=timezone.now() - ESTABLISHED_AFTER)
    new = Profile.objects.filter(is_new, pk=member).first()
    if new and not new.holds.filter(key=_HOLD_KEY, status=HoldStatus.RELEASED).exists():
        holds.hold_account(member, "You sent a great many likes in a few seconds.", key=_HOLD_KEY)
