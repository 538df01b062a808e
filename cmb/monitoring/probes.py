"""Liveness and readiness, for a load balancer."""

from collections.abc import Callable

from django.http import HttpRequest, JsonResponse

from cmb.api.errors import OUTAGES
from cmb.durability import repair
from cmb.redis.client import get_client
from cmb.sql import Statement

_ping_database = Statement("SELECT 1")


def healthz(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"status": "ok"})


def readyz(request: HttpRequest) -> JsonResponse:
    """Ready while the database answers. Every server shares Redis, so taking one out for it would take out all,
    and with them the blocks, decisions and messages that need no Redis. `?all` asks for every part.
    """
    parts = working_parts()
    status = "ok" if all(parts.values()) else "degraded" if parts["database"] else "unavailable"
    ready = status == "ok" if "all" in request.GET else parts["database"]
    return JsonResponse({"status": status, **parts}, status=200 if ready else 503)


def working_parts() -> dict[str, bool]:
    parts = {"database": _passes(_ping_database.rows), "redis": _passes(lambda: get_client().ping())}
    return {**parts, "indexes": all(parts.values()) and _passes(repair.is_consistent)}


def _passes(probe: Callable[[], object]) -> bool:
    try:
        return bool(probe())
    except OUTAGES:
        return False
