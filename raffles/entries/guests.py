"""The e-mail address of an entrant who has no account."""

from django.db import transaction

from cmb import events
from cmb.errors import ConflictError, DomainError
from matching.people import identities
from matching.people.ids import erased_id
from raffles.events import AddressChanged
from raffles.lifecycle import audit
from raffles.lifecycle.locks import lock
from raffles.models import Alias, Entrant


def address_alias(email: str) -> str:
    """Enough to know an address again in a file, and no more."""
    return erased_id(f"address {email}")


def set_address(entrant: Entrant, email: str, actor: str) -> None:
    """Call it under the raffle's lock. Links to claim that went to the old address stop working."""
    if entrant.email:
        entrant.aliases.filter(name=address_alias(email)).delete()
        former = Alias(raffle_id=entrant.raffle_id, entrant=entrant, name=address_alias(entrant.email))
        Alias.objects.bulk_create([former], ignore_conflicts=True)
        entrant.address_changes += 1
        audit.log(entrant.raffle, actor, "address corrected", entrant.pseudonym, entrant=entrant)
    entrant.email = email
    entrant.save(update_fields=["email", "address_changes"])
    events.publish(AddressChanged(entrant.pk))


@transaction.atomic
def correct_address(entrant: Entrant, actor: str, *, email: str) -> None:
    raffle, email = lock(entrant.raffle_id), email.lower()
    entrant = Entrant.objects.get(pk=entrant.pk)
    if entrant.profile_id or entrant.erased:
        raise ConflictError("Only a guest has an address here. A member changes their own.")
    if email == entrant.email:
        raise DomainError("That is already their address.", field="email")
    members = identities.mailbox_holders([email]).get(email, ())
    if raffle.entrants.filter(email=email, email__gt="").exists() or raffle.entrants.filter(profile__in=members):
        raise DomainError("Another entrant has that address. Disqualify one of them as a duplicate.", field="email")
    set_address(entrant, email, actor)
