"""Liveness and readiness, for a load balancer."""

from collections.abc import Callable

from django.http import HttpRequest, JsonResponse

from cmb import mending
from cmb.api.errors import OUTAGES
from cmb.redis.client import get_client
from cmb.sql import Statement

_ping_database = Statement("SELECT 1")


def healthz(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"status": "ok"})


def readyz(request: HttpRequest) -> JsonResponse:
    parts = {"database": _passes(_ping_database.rows), "redis": _passes(get_client().ping)}
    parts["indexes"] = all(parts.values()) and _passes(mending.is_whole)
    ready = all(parts.values())
    return JsonResponse({"status": "ok" if ready else "unavailable", **parts}, status=200 if ready else 503)


def _passes(probe: Callable[[], object]) -> bool:
    try:
        return bool(probe())
    except OUTAGES:
        return False
