"""Codes by text message. Each one costs money, and some numbers pay a share of that to whoever asks for it."""

from datetime import timedelta

import phonenumbers
from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import constant_time_compare, salted_hmac
from django.utils.translation import gettext
from phonenumbers import PhoneNumberType

from cmb import events, languages
from cmb.errors import DomainError
from cmb.throttling import Throttle
from matching.contacts.phones import read_phone
from matching.people.models import Profile
from matching.people.services import lock_profile
from matching.verification import sms
from matching.verification.events import PhoneCodeRequested
from matching.verification.models import PhoneCode

CODE_DIGITS = 6
LIFETIME = timedelta(minutes=15)
DOUBLE_TAP = timedelta(seconds=30)
# Asking again this soon repeats the code, since the first message may still be on its way.
REPEATED_FOR = timedelta(minutes=5)

_HOUR, _DAY = timedelta(hours=1), timedelta(days=1)
PER_MEMBER = Throttle("texts for a member", 5, _DAY, guards_a_secret=True)
PER_ADDRESS = Throttle("texts from a network address", 20, _HOUR, guards_a_secret=True)
PER_NUMBER = Throttle("texts to a number", 5, _DAY, guards_a_secret=True)
# Those who are paid for messages hold runs of numbers.
PER_THOUSAND_NUMBERS = Throttle("texts to similar numbers", 20, _HOUR, guards_a_secret=True)
GUESSES = (
    Throttle("tries at a texted code", 5, timedelta(minutes=15), guards_a_secret=True),
    Throttle("tries at a texted code a day", 15, _DAY, guards_a_secret=True),
)


def request_code(member: int, written: str, *, address: str) -> str:
    """Returns the number in E.164. It does the same whether or not that is another member's."""
    number = mobile_number(written, Profile.objects.values_list("country", flat=True).get(pk=member))
    same = PhoneCode.objects.filter(profile=member, number=number)
    just_asked = same.filter(asked_at__gt=timezone.now() - DOUBLE_TAP)
    if just_asked.exists():
        return number
    # Narrowest first, so that a refused caller uses up nothing of what others share.
    PER_MEMBER.spend(member)
    PER_ADDRESS.spend(address)
    PER_NUMBER.spend(number)
    PER_THOUSAND_NUMBERS.spend(number[:-3])
    Throttle("texts from this service", settings.SMS_PER_DAY, _DAY, durable=True).spend("everyone")
    with transaction.atomic():
        lock_profile(member)
        if not just_asked.exists():
            if not same.filter(created_at__gt=timezone.now() - REPEATED_FOR).update(asked_at=timezone.now()):
                PhoneCode.objects.filter(profile=member).delete()
                PhoneCode.objects.create(profile_id=member, number=number)
            events.publish(PhoneCodeRequested(same.get().pk))
    return number


def mobile_number(written: str, country: str) -> str:
    number = read_phone(written, country)
    if not number or not phonenumbers.is_valid_number(parsed := phonenumbers.parse(number)):
        raise DomainError("This is not a whole phone number. Give it with its country code.", field="phone")
    # By region, since +1 and +44 also reach islands with far higher fees.
    if phonenumbers.region_code_for_number(parsed) not in settings.SMS_COUNTRIES:
        raise DomainError("Numbers of this country cannot be verified.", code="phone_refused", field="phone")
    if phonenumbers.number_type(parsed) not in (PhoneNumberType.MOBILE, PhoneNumberType.FIXED_LINE_OR_MOBILE):
        raise DomainError("Only a mobile number can be verified.", code="phone_refused", field="phone")
    return number


def send_code(code_id: str) -> None:
    for asked in _live().select_related("profile").filter(pk=code_id):
        with languages.writing_in(asked.profile.language):
            # Translators: an SMS. With letters such as ó, each 70 characters are charged as one message.
            text = gettext("{code} is your {app} code. Do not share it with anyone.")
        sms.send(asked.number, text.format(code=code_of(asked), app=settings.APP_NAME))


def check_code(member: int, code: str) -> PhoneCode:
    for throttle in GUESSES:
        throttle.spend(member)
    asked = _live().filter(profile=member).first()
    if asked is None or not constant_time_compare(code_of(asked), "".join(code.split())):
        raise DomainError("This code is wrong or has expired.", code="bad_code", field="code")
    return asked


def code_of(asked: PhoneCode) -> str:
    number = int(salted_hmac("verification.code", asked.nonce, algorithm="sha256").hexdigest(), 16)
    return f"{number % 10**CODE_DIGITS:0{CODE_DIGITS}}"


def drop_expired() -> None:
    PhoneCode.objects.filter(created_at__lte=timezone.now() - LIFETIME).delete()


def _live() -> QuerySet[PhoneCode]:
    return PhoneCode.objects.filter(created_at__gt=timezone.now() - LIFETIME)
