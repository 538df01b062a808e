"""Orders a raffle's transactions. SQLite has one writer, so its transactions already take turns."""

from django.db import connection

from cmb.sql import Statement
from raffles.models import Raffle

_NAMESPACE = int.from_bytes(b"raff") << 32
_shared = Statement("SELECT pg_advisory_xact_lock_shared(:key::bigint)")
_exclusive = Statement("SELECT pg_advisory_xact_lock(:key::bigint)")


def lock(raffle_id: int, *, shared: bool = False) -> Raffle:
    """The raffle as it is once the lock is held. Entries share the lock, so the close waits for those under way."""
    if connection.vendor == "postgresql":
        (_shared if shared else _exclusive).rows(key=_NAMESPACE + raffle_id)
    return Raffle.objects.get(pk=raffle_id)
