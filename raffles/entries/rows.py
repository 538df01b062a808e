"""The rows that an entry needs, read without building a query each time. Other fields load if they are asked for."""

from datetime import UTC
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection, models

from cmb.errors import NotFoundError
from cmb.sql import Statement
from raffles.lifecycle.locks import take_lock
from raffles.models import Entrant, Raffle, Trigger, new_pseudonym


class _Reader[M: models.Model]:
    def __init__(self, model: type[M], names: str, sql: str) -> None:
        self.model = model
        fields = [field for field in model._meta.concrete_fields if field.attname in names.split()]
        self.names = [field.attname for field in fields]
        self.flags = [place for place, field in enumerate(fields) if isinstance(field, models.BooleanField)]
        self.moments = [place for place, field in enumerate(fields) if isinstance(field, models.DateTimeField)]
        columns = ", ".join(f'"{name}"' for name in self.names)
        self.statements = {
            "sqlite": Statement(sql.format(columns=columns, locking="")),
            "postgresql": Statement(sql.format(columns=columns, locking="FOR NO KEY UPDATE")),
        }

    def __call__(self, **parameters: Any) -> list[M]:
        vendor, found = connection.vendor, []
        for row in map(list, self.statements[vendor].rows(**parameters)):
            if vendor == "sqlite":
                for place in self.flags:
                    row[place] = bool(row[place])
                for place in self.moments:
                    row[place] = row[place].replace(tzinfo=UTC)
            found.append(self.model.from_db(DEFAULT_DB_ALIAS, self.names, row))
        return found


_TERMS = "id state timezone opens_at closes_at min_age max_age countries cap"
_by_slug = _Reader(Raffle, _TERMS, "SELECT {columns} FROM raffles_raffle WHERE slug = :slug AND state <> 'draft'")
_by_id = _Reader(Raffle, _TERMS, "SELECT {columns} FROM raffles_raffle WHERE id = :id")
_triggers = _Reader(
    Trigger,
    "id raffle_id key kind weight mandatory code",
    "SELECT {columns} FROM raffles_trigger WHERE raffle_id = :raffle ORDER BY id",
)
_ENTRANT = "id raffle_id pseudonym profile_id email referral_code earned tickets counts disqualified erased"
_entrant = _Reader(
    Entrant,
    _ENTRANT,
    """SELECT {columns} FROM raffles_entrant
    WHERE profile_id = :profile AND profile_id IS NOT NULL AND raffle_id = :raffle {locking}""",
)
_new_entrant = _Reader(
    Entrant,
    _ENTRANT,
    """INSERT INTO raffles_entrant (raffle_id, profile_id, pseudonym, disqualified, earned, tickets, counts)
    VALUES (:raffle, :profile, :pseudonym, :disqualified, 0, 0, false)
    ON CONFLICT (profile_id, raffle_id) WHERE profile_id IS NOT NULL DO NOTHING RETURNING {columns}""",
)


def published_raffle(slug: str) -> Raffle:
    for raffle in _by_slug(slug=slug):
        return raffle
    raise NotFoundError("There is no such raffle.")


def shared_raffle(raffle_id: int) -> Raffle:
    """The raffle as it is once its lock is shared."""
    take_lock(raffle_id, shared=True)
    return _by_id(id=raffle_id)[0]


def triggers_of(raffle: Raffle) -> list[Trigger]:
    triggers = _triggers(raffle=raffle.pk)
    for trigger in triggers:
        trigger.raffle = raffle
    return triggers


def locked_entrant(raffle: Raffle, profile_id: int) -> Entrant | None:
    return next(iter(_entrant(raffle=raffle.pk, profile=profile_id)), None)


def new_entrant(raffle: Raffle, profile_id: int, disqualified: str) -> Entrant:
    """Or the one that has been made or adopted meanwhile, locked."""
    whose = {"raffle": raffle.pk, "profile": profile_id}
    return (_new_entrant(**whose, pseudonym=new_pseudonym(), disqualified=disqualified) or _entrant(**whose))[0]
