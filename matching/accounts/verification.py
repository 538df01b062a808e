"""Proving an e-mail address. The proof is a ticket, which is good for one sign-up, reset, change or deletion.

Asking for a code does the same work whoever owns the address. Only the e-mail says whether there is an account.
"""

from datetime import timedelta
from urllib.parse import urlencode

from django.conf import settings
from django.core import signing
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import constant_time_compare, salted_hmac

from cmb import events, languages
from cmb.errors import DomainError
from cmb.throttling import Throttle
from matching.accounts import mail
from matching.accounts.events import CodeRequested
from matching.accounts.models import Verification
from matching.people.identities import mailbox
from matching.people.models import Profile
from matching.people.services import owners_of

CODE_DIGITS = 8
LIFETIME = timedelta(hours=1)
# Asking again this soon repeats the code, since the first e-mail may still be on its way.
REPEATED_FOR = timedelta(minutes=15)

MAILS = Throttle("codes for an address", 5, timedelta(hours=1), guards_a_secret=True)
GUESSES = (
    Throttle("tries at a code", 5, timedelta(minutes=15), guards_a_secret=True),
    Throttle("tries at a code a day", 20, timedelta(days=1), guards_a_secret=True),
)


def request_code(email: str, language: str = "") -> None:
    MAILS.spend(mailbox(email))
    with transaction.atomic():
        recent = _mailed(email).filter(created_at__gt=timezone.now() - REPEATED_FOR).last()
        if recent:
            Verification.objects.filter(pk=recent.pk).update(language=language)
        events.publish(CodeRequested((recent or Verification.objects.create(email=email, language=language)).pk))


def send_code(verification_id: str) -> None:
    for verification in _live().filter(pk=verification_id):
        # In the fragment, which a browser sends to no server.
        link = f"{settings.APP_LINK}#{urlencode({'ticket': ticket_of(verification)})}"
        email = verification.email
        owner = Profile.objects.filter(pk__in=owners_of([email]).values()).first()
        language = (owner and languages.nearest(owner.language)) or verification.language
        mail.send("code", email, language, code=_code_of(verification), link=link, has_account=bool(owner))


def check_code(email: str, code: str) -> Verification:
    for throttle in GUESSES:
        throttle.spend(email)
    newest = _mailed(email).last()
    if newest is None or not constant_time_compare(_code_of(newest), "".join(code.split())):
        raise DomainError("This code is wrong or has expired.", code="bad_code", field="code")
    return newest


def ticket_of(verification: Verification) -> str:
    return _signer().sign(verification.nonce)


def check_ticket(ticket: str, *, or_from_provider: bool = False) -> Verification:
    """A provider's word for an address is enough to sign up with, but not to take over an account."""
    usable = _live() if or_from_provider else _live().filter(provider="")
    try:
        return usable.get(nonce=_signer().unsign(ticket))
    except signing.BadSignature, Verification.DoesNotExist:
        raise bad_ticket() from None


def use_up(verification: Verification) -> None:
    """Call in the transaction that acts on the proof. Of two requests with one ticket, one fails here."""
    if not Verification.objects.filter(pk=verification.pk).delete()[0]:
        raise bad_ticket()
    void_all(verification.email)


def void_all(email: str) -> None:
    Verification.objects.filter(email=email).delete()


def drop_expired() -> None:
    Verification.objects.filter(created_at__lte=timezone.now() - LIFETIME).delete()


def bad_ticket() -> DomainError:
    return DomainError("This ticket is wrong, used or expired. Ask for a new code.", code="bad_ticket", field="ticket")


def _live() -> QuerySet[Verification]:
    return Verification.objects.filter(created_at__gt=timezone.now() - LIFETIME)


def _mailed(email: str) -> QuerySet[Verification]:
    return _live().filter(email=email, provider="").order_by("pk")


def _code_of(verification: Verification) -> str:
    number = int(salted_hmac("accounts.code", verification.nonce, algorithm="sha256").hexdigest(), 16)
    return f"{number % 10**CODE_DIGITS:0{CODE_DIGITS}}"


def _signer() -> signing.Signer:
    return signing.Signer(salt="accounts.ticket", sep=".")
