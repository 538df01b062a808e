"""Changing how a member signs in."""

from django.db import IntegrityError, transaction

from cmb.errors import ConflictError, DomainError, NotFoundError
from matching.accounts import age_holds, bans, mail, passwords, verification
from matching.accounts.models import ProviderLink, Verification
from matching.accounts.sessions import Session, account_exists, account_of, open_session
from matching.people import tokens
from matching.people.identities import mailbox
from matching.people.models import Profile, Token
from matching.people.services import lock_profile, update_profile
from matching.screening import addresses


def owner_proved_by(proof: Verification) -> Profile:
    if profile := account_of(proof.email):
        return profile
    raise NotFoundError("This address has no account.", code="no_account")


def reset_password(*, ticket: str, password: str, device: str = "") -> Session:
    """This is also how someone who was loaded from a file claims their account."""
    proof = verification.check_ticket(ticket)
    owner = owner_proved_by(proof)
    password_hash = passwords.hash_new(password, email=owner.email, name=owner.name)
    passwords.GUESSES.reset(owner.email)  # Wrong tries are what led here, and must not shut out the new password.
    with transaction.atomic():
        profile = lock_profile(owner.pk)
        verification.use_up(proof)
        if profile.email != proof.email:
            raise verification.bad_ticket()
        # Whoever reads the mailbox now is the owner. A provider links up again once they prove it.
        ProviderLink.objects.filter(profile=profile).delete()
        return _replace_password(profile, password_hash, device)


def change_password(profile_id: int, token_id: int, *, current_password: str, password: str) -> Session:
    owner = Profile.objects.get(pk=profile_id)
    _confirm(owner, current_password)
    password_hash = passwords.hash_new(password, email=owner.email, name=owner.name)
    with transaction.atomic():
        profile = lock_profile(profile_id)
        return _replace_password(profile, password_hash, _still_signed_in(token_id).device)


def change_email(profile_id: int, token_id: int, *, ticket: str, current_password: str = "") -> Profile:
    """`ticket` proves the new address. Only someone with no address at all, and no password, needs nothing more."""
    proof = verification.check_ticket(ticket)
    owner = Profile.objects.get(pk=profile_id)
    if owner.email or owner.password_hash:
        _confirm(owner, current_password)
    bans.refuse_barred_identities([mailbox(proof.email)])
    addresses.refuse_if_flagged(proof.email)
    age_holds.refuse_if_held(proof)
    try:
        with transaction.atomic():
            profile = update_profile(profile_id, email=proof.email)
            _still_signed_in(token_id)
            verification.use_up(proof)
            verification.void_all(owner.email)
            mail.tell_of_change(profile_id, owner.email, "e-mail address")
            return profile
    except IntegrityError:
        raise account_exists() from None


def _confirm(profile: Profile, password: str) -> None:
    """A token alone, which may be on a lost phone, must not be enough to take the account."""
    if not profile.password_hash:
        raise ConflictError("This account has no password. Set one by e-mail first.", code="no_password")
    if not passwords.check(password, profile.password_hash, email=profile.email or profile.public_id):
        raise DomainError("The password is wrong.", code="bad_credentials", field="current_password")


def _still_signed_in(token_id: int) -> Token:
    """A reset that landed while the password was being checked must win."""
    if token := Token.objects.filter(pk=token_id).first():
        return token
    raise ConflictError("This device has just been signed out.")


def _replace_password(profile: Profile, password_hash: str, device: str) -> Session:
    profile.password_hash = password_hash
    profile.save(update_fields=["password_hash", "as_loaded"])
    tokens.revoke(Token.objects.filter(profile=profile))
    verification.void_all(profile.email)
    mail.tell_of_change(profile.pk, profile.email, "password")
    return open_session(profile, device)
