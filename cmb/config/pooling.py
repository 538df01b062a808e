"""Notices a pooler in transaction mode, behind which prepared statements and session settings would go astray."""

from typing import Any

import psycopg
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import connection

ROUNDS = 10


def require_own_sessions() -> None:
    if connection.vendor == "postgresql" and not settings.TRANSACTION_POOLING and _sessions_are_shared():
        raise ImproperlyConfigured(
            "DATABASE_URL leads to a pooler in transaction mode, such as PgBouncer. Set CMB_TRANSACTION_POOLING=true."
        )


def _sessions_are_shared() -> bool:
    """By connections of its own, since Django's would leave settings behind in the pool."""
    parameters: dict[str, Any] = {**connection.get_connection_params(), "autocommit": True, "prepare_threshold": None}
    with connection.wrap_database_errors, psycopg.connect(**parameters) as one:
        if _backend(one) == one.info.backend_pid:  # A pooler makes up the id that it announces.
            return False
        with psycopg.connect(**parameters) as other:
            # Uneven turns, so that a pool which rotates cannot give each the same server every time.
            seen = {(client is one, _backend(client)) for client in [one, one, other] * ROUNDS}
    return len(seen) > 2 or len({backend for _, backend in seen}) < 2


def _backend(client: psycopg.Connection[tuple[int]]) -> int:
    return client.execute("SELECT pg_backend_pid()").fetchall()[0][0]
