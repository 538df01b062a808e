"""Liveness and readiness, for a load balancer."""

import shutil
from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, JsonResponse

from cmb.api.errors import OUTAGES
from cmb.durability import repair
from cmb.redis.client import get_client
from cmb.sql import Statement

LEAST_FREE_BYTES = 32 * 2**20  # Room for the largest upload.

_ping_database = Statement("SELECT 1")


def healthz(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"status": "ok"})


def readyz(request: HttpRequest) -> JsonResponse:
    """Ready while the database answers and the disk has room.

    Every server shares Redis, so taking one out for it would take out all, and with them the blocks, decisions and
    messages that need no Redis. `?all` asks for every part.
    """
    parts = working_parts()
    can_serve = parts["database"] and parts["disk"]
    status = "ok" if all(parts.values()) else "degraded" if can_serve else "unavailable"
    ready = status == "ok" if "all" in request.GET else can_serve
    return JsonResponse({"status": status, **parts}, status=200 if ready else 503)


def working_parts() -> dict[str, bool]:
    parts = {"database": _passes(_ping_database.rows), "redis": _passes(lambda: get_client().ping())}
    return {**parts, "indexes": all(parts.values()) and _passes(repair.is_consistent), "disk": _has_room()}


def _has_room() -> bool:
    try:
        return shutil.disk_usage(settings.DATA_DIR).free >= LEAST_FREE_BYTES
    except OSError:
        return False


def _passes(probe: Callable[[], object]) -> bool:
    try:
        return bool(probe())
    except OUTAGES:
        return False
