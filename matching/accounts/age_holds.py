"""Someone who gave an age under 18 cannot try again with another date until the first one makes them 18."""

from datetime import date, timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from cmb.errors import DomainError, ForbiddenError
from matching.accounts.models import AgeHold, Verification
from matching.people.identities import digest, mailbox, provider_identity
from matching.people.preferences import YOUNGEST


def refuse_if_held(proof: Verification) -> None:
    theirs = Q(mailbox_digest=_digest(mailbox(proof.email)))
    if proof.provider:
        theirs |= Q(provider_digest=_provider_digest(proof))
    if _in_force().filter(theirs).exists():
        message = f"A sign-up gave an age under {YOUNGEST}. If that was a mistake, contact support."
        raise ForbiddenError(message, code="under_age")


def hold_if_minor(proof: Verification, birth_date: date) -> None:
    """Call it outside a transaction, which the refusal would undo. A date still to come is a slip, not an age."""
    if birth_date <= _today() and _today() < (until := _comes_of_age(birth_date)):
        theirs = _digest(mailbox(proof.email))
        AgeHold.objects.filter(mailbox_digest=theirs, until__lte=_today()).delete()
        AgeHold.objects.get_or_create(
            {"until": until, "provider_digest": _provider_digest(proof)}, mailbox_digest=theirs
        )
        raise DomainError(f"Members are {YOUNGEST} or older.", field="birth_date", field_code="max_value")


def on_address(email: str) -> QuerySet[AgeHold]:
    return _in_force().filter(mailbox_digest=_digest(mailbox(email)))


def drop_expired() -> None:
    AgeHold.objects.filter(until__lte=_today()).delete()


def _in_force() -> QuerySet[AgeHold]:
    return AgeHold.objects.filter(until__gt=_today())


def _today() -> date:
    return timezone.now().date()


def _comes_of_age(born: date) -> date:
    """Counted from the first of the month, so that 29 February becomes 1 March."""
    return date(born.year + YOUNGEST, born.month, 1) + timedelta(days=born.day - 1)


def _provider_digest(proof: Verification) -> str:
    return proof.provider and _digest(provider_identity(proof.provider, proof.subject))


def _digest(identity: str) -> str:
    """Unlike an account's identity hashes, so that the two cannot be joined."""
    return digest(f"age-hold {identity}")
