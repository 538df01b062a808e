"""Orders a raffle's transactions. SQLite has one writer, so its transactions already take turns."""

from cmb.sql import Lock
from raffles.models import Raffle

_NAMESPACE = int.from_bytes(b"raff") << 32
_shared = Lock("SELECT pg_advisory_xact_lock_shared(:key::bigint)")
_exclusive = Lock("SELECT pg_advisory_xact_lock(:key::bigint)")


def take_lock(raffle_id: int, *, shared: bool = False) -> None:
    """Entries share the lock, so the close waits for those under way."""
    (_shared if shared else _exclusive).take(key=_NAMESPACE + raffle_id)


def lock(raffle_id: int, *, shared: bool = False) -> Raffle:
    """The raffle as it is once the lock is held."""
    take_lock(raffle_id, shared=shared)
    return Raffle.objects.get(pk=raffle_id)
