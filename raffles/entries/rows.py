"""The rows that an entry needs, read without building a query each time. Other fields load if they are asked for."""

from cmb.errors import NotFoundError
from cmb.readers import Reader
from raffles.lifecycle.locks import take_lock
from raffles.models import Entrant, Raffle, Trigger, new_pseudonym

_TERMS = "id state timezone opens_at closes_at min_age max_age countries cap"
_by_slug = Reader(Raffle, "SELECT {columns} FROM raffles_raffle WHERE slug = :slug AND state <> 'draft'", _TERMS)
_by_id = Reader(Raffle, "SELECT {columns} FROM raffles_raffle WHERE id = :id", _TERMS)
_triggers = Reader(
    Trigger,
    "SELECT {columns} FROM raffles_trigger WHERE raffle_id = :raffle ORDER BY id",
    "id raffle_id key kind weight mandatory code",
)
_ENTRANT = "id raffle_id pseudonym profile_id email referral_code earned tickets counts disqualified erased"
_entrant = Reader(
    Entrant,
    """SELECT {columns} FROM raffles_entrant
    WHERE profile_id = :profile AND profile_id IS NOT NULL AND raffle_id = :raffle {locking}""",
    _ENTRANT,
)
_new_entrant = Reader(
    Entrant,
    """INSERT INTO raffles_entrant (raffle_id, profile_id, pseudonym, disqualified, earned, tickets, counts)
    VALUES (:raffle, :profile, :pseudonym, :disqualified, 0, 0, false)
    ON CONFLICT (profile_id, raffle_id) WHERE profile_id IS NOT NULL DO NOTHING RETURNING {columns}""",
    _ENTRANT,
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
