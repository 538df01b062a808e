"""The ways to a token: signing up, and signing in by password."""

from typing import Any, NamedTuple

from django.db import IntegrityError, transaction
from django.utils.crypto import get_random_string

from cmb.errors import ConflictError, DomainError
from matching.accounts import age_holds, apple_grants, bans, passwords, verification
from matching.accounts.models import ProviderLink
from matching.people import tokens
from matching.people.identities import find, lock_links, mailbox, provider_identity, remember
from matching.people.models import Profile, Token
from matching.people.services import create_profile, lock_profile, owners_of
from matching.screening import addresses

MOST_DEVICES = 50


class Session(NamedTuple):
    token: str
    profile: Profile


def account_of(email: str) -> Profile | None:
    return Profile.objects.filter(pk=owners_of([email]).get(email, 0)).first()


def sign_up(*, ticket: str, password: str = "", device: str = "", **fields: Any) -> Session:
    proof = verification.check_ticket(ticket, or_from_provider=True)
    proved = [mailbox(proof.email), provider_identity(proof.provider, proof.subject)]
    bans.refuse_barred_identities(proved)
    if owner := account_of(proof.email):
        bans.refuse_if_barred(owner)
        raise account_exists()
    addresses.refuse_if_flagged(proof.email)
    age_holds.refuse_if_held(proof)
    age_holds.hold_if_minor(proof, fields["birth_date"])
    if not (password or proof.provider):
        raise DomainError("A password is required.", field="password", field_code="required")
    password_hash = password and passwords.hash_new(password, email=proof.email, name=fields["name"])
    try:
        with transaction.atomic():
            if find(proved).exists():  # Newcomers need not wait for each other.
                lock_links()
            verification.use_up(proof)
            profile = create_profile(email=proof.email, password_hash=password_hash, **fields)
            if proof.provider:
                add_link(profile, proof.provider, proof.subject)
            return open_session(profile, device)
    except IntegrityError:
        raise account_exists() from None


def sign_in(*, email: str, password: str, device: str = "") -> Session:
    found, decoy = account_of(email), passwords.decoy_for(email)
    stored = found.password_hash if found else decoy
    # The decoy is a real member's, so the caller's guess is not tried on it.
    kept = passwords.check(password if found else get_random_string(len(password.encode())), stored, email=email)
    if found and kept:
        with transaction.atomic():
            profile = lock_profile(found.pk)
            if profile.password_hash == stored:
                if kept != stored:
                    Profile.objects.filter(pk=profile.pk).update(password_hash=kept, as_loaded=False)
                return open_session(profile, device)
        # The hash changed during the check, by a new password or by another sign-in's upgrade.
        return sign_in(email=email, password=password, device=device)
    raise DomainError("The e-mail address or the password is wrong.", code="bad_credentials")


def add_link(profile: Profile, provider: str, subject: str) -> None:
    """For a person who has proved the account's address."""
    ProviderLink.objects.create(profile=profile, provider=provider, subject=subject)
    apple_grants.assign(provider, subject, profile)
    remember(profile.pk, [provider_identity(provider, subject)])
    profile.refresh_from_db(fields=["status"])  # A ban on another of their accounts has now reached this one.


def open_session(profile: Profile, device: str) -> Session:
    """Call it in a transaction that has locked the profile, so that no token slips past a change of password."""
    bans.refuse_if_barred(profile)
    oldest = Token.objects.filter(profile=profile).order_by("-pk").values_list("pk", flat=True)[MOST_DEVICES - 1 :]
    tokens.revoke(Token.objects.filter(pk__in=list(oldest)))
    return Session(tokens.issue(profile.pk, device), profile)


def account_exists() -> ConflictError:
    return ConflictError("This address has an account. Sign in, or reset its password.", code="account_exists")
