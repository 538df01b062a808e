"""Whose a phone number is, and who must have one. A proved number is an identity, so bans and blocks follow it."""

from django.db import transaction
from django.db.models import QuerySet

from cmb import events
from cmb.errors import ConflictError
from matching.accounts import bans
from matching.people import identities
from matching.people.events import Changed
from matching.people.models import PRESENT, IdentityHash, Profile, Status
from matching.people.services import lock_profile
from matching.verification import phone_codes
from matching.verification.events import PhoneVerified
from matching.verification.models import PhoneNumber, PhoneRule, VerificationSettings


def verify(member: int, code: str) -> None:
    """Safe to repeat while the code lasts. The number of a barred person bars this account too."""
    _take(member, phone_codes.check_code(member, code).number)
    bans.refuse_if_barred(Profile.objects.get(pk=member))


@transaction.atomic
def _take(member: int, number: str) -> None:
    identities.lock_links()
    lock_profile(member)
    identity = identities.phone_identity(number)
    digest = identities.digest(identity)
    # An account that staff have unlinked no longer has the identity, nor any claim to the number.
    known = identities.find([identity]).exclude(profile__status=Status.DELETED).values("profile")
    held = PhoneNumber.objects.filter(digest=digest)
    holder = held.filter(profile__in=known).select_related("profile").first()
    if holder and holder.pk == member:
        return
    if holder and holder.profile.status in PRESENT:
        raise ConflictError("Another account has this number. Sign in to that one.", code="phone_taken", field="code")
    if not holder:
        held.delete()
        PhoneNumber.objects.filter(profile=member).delete()
        PhoneNumber.objects.create(profile_id=member, digest=digest, hint=f"…{number[-4:]}")
        Profile.objects.filter(pk=member).update(needs_phone=False)
        events.publish(PhoneVerified(member))
        events.publish(Changed(member))
    identities.remember(member, [identity])


def holding(number: str) -> QuerySet[PhoneNumber]:
    return PhoneNumber.objects.filter(digest=identities.digest(identities.phone_identity(number)))


@transaction.atomic
def release(held: PhoneNumber) -> None:
    """The number has passed to someone else, who will not be taken for its former owner."""
    identities.lock_links()
    # Another hash rather than none, which keeps the former owner's accounts linked to each other.
    replacement = identities.digest(f"until {held.verified_at} {held.digest}")
    IdentityHash.objects.filter(digest=held.digest).update(digest=replacement, signs_in=False)
    PhoneNumber.objects.filter(digest=held.digest).delete()
    if rule() == PhoneRule.EVERYONE:
        demand(Profile.objects.filter(pk=held.pk))


def rule() -> str:
    return VerificationSettings.objects.values_list("phone_required_of", flat=True).first() or PhoneRule.NOBODY


@transaction.atomic
def require_of(whom: str) -> None:
    """Easing the rule lets off everyone who has yet to comply."""
    identities.lock_links()  # So that nobody who verifies a number this instant is asked for another.
    if whom == rule():
        return
    VerificationSettings.objects.update_or_create(pk=1, defaults={"phone_required_of": whom})
    if whom == PhoneRule.EVERYONE:
        demand(Profile.objects.all())
    else:
        Profile.objects.filter(needs_phone=True).update(needs_phone=False)


def demand(profiles: QuerySet[Profile]) -> None:
    """The geo index keeps them, and SQL turns them down, so no index need be rewritten when the rule changes."""
    lacking = profiles.filter(needs_phone=False).exclude(status=Status.DELETED)
    lacking.exclude(pk__in=PhoneNumber.objects.values("profile")).update(needs_phone=True)
