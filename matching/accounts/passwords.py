"""Members' passwords, on Django's hashers and validators. Members are not Django users, so none can enter the admin."""

from datetime import timedelta

from django.contrib.auth import hashers, password_validation
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.utils.crypto import salted_hmac

from cmb.errors import DomainError
from cmb.runtime.slots import PASSWORD_HASHING
from cmb.throttling import Throttle
from matching.people.indexing import last_profile_id
from matching.people.models import Profile

GUESSES = Throttle("tries at a password", 10, timedelta(minutes=15), guards_a_secret=True)


def hash_new(password: str, *, email: str, name: str) -> str:
    """It takes a while: call it outside transactions."""
    try:
        password_validation.validate_password(password, User(email=email, first_name=name))
    except ValidationError as error:
        raise DomainError(" ".join(error.messages), code="weak_password", field="password") from None
    with PASSWORD_HASHING.taken():
        return hashers.make_password(password)


def decoy_for(email: str) -> str:
    """Some member's hash, always the same one's, to check when an address has no account.

    Loaded hashes take their own time to check, so an unknown address must be as likely to take it as a known one.
    """
    last = last_profile_id()
    span = 1 << last.bit_length()  # Unlike a remainder by `last`, this seldom changes when someone signs up.
    position = int(salted_hmac("accounts.decoy", email, algorithm="sha256").hexdigest(), 16) % span
    hashes = Profile.objects.filter(pk__gte=position if position <= last else position - span // 2).order_by("pk")
    return hashes.values_list("password_hash", flat=True).first() or ""


def check(password: str, stored: str, *, email: str) -> str | None:
    """None if it is wrong; else the hash to keep, which is a new one if `stored` is of an older kind.

    With no stored hash, Django spends the time of a check all the same.
    """
    with PASSWORD_HASHING.taken():  # First, so that a busy server costs no guess.
        GUESSES.spend(email)
        try:
            correct, outdated = hashers.verify_password(password, stored)
        except ValueError, AssertionError, IndexError:  # A damaged hash, or too long a password for bcrypt.
            return None
        if not correct:
            return None
        GUESSES.reset(email)
        return hashers.make_password(password) if outdated else stored
