from base64 import b64encode
from typing import Any

from django.utils.translation import gettext_lazy as _
from rest_framework import serializers

from cmb import personal_data
from cmb.events import Delivery, subscriber
from matching.chat import kinds
from matching.chat.notifications import notify
from matching.people.events import CardChanged, Joined, ProfilesLoaded
from matching.people.models import Profile
from matching.verification import checks, jobs, phones, selfies, status  # noqa: F401
from matching.verification.api.serializers import ExportedVerificationSerializer
from matching.verification.events import PhoneCodeRequested, SelfieDecided
from matching.verification.models import PhoneCode, PhoneNumber, PhoneRule, Selfie

kinds.register(
    "selfie",
    {"approved": serializers.BooleanField(help_text="If not, `GET verification/` says why.")},
    title=_("Photo verification"),
    body=_("There is news of your selfie."),
    discreet_body=_("There is news of your profile."),
)
personal_data.not_exported(PhoneCode, because="It lasts a quarter of an hour.")


@subscriber("verification.send_code", PhoneCodeRequested, delivery=Delivery.IN_TRANSACTION)
def send_code(requested: PhoneCodeRequested) -> None:
    jobs.send_code.enqueue_durably(str(requested.code))


@subscriber("verification.ask_newcomer", Joined, delivery=Delivery.IN_TRANSACTION)
def ask_newcomer(joined: Joined) -> None:
    if phones.rule() != PhoneRule.NOBODY:
        phones.demand(Profile.objects.filter(pk=joined.profile))


@subscriber("verification.follow_load", ProfilesLoaded, delivery=Delivery.IN_TRANSACTION)
def follow_load(loaded: ProfilesLoaded) -> None:
    ids = (loaded.first, loaded.last)
    if phones.rule() == PhoneRule.EVERYONE:
        phones.demand(Profile.objects.filter(pk__range=ids))
    for member in Selfie.objects.filter(profile__pk__range=ids).values_list("profile", flat=True):
        selfies.follow_photos(member)


@subscriber("verification.follow_photos", CardChanged, delivery=Delivery.IN_TRANSACTION)
def follow_photos(changed: CardChanged) -> None:
    selfies.follow_photos(changed.profile)


@subscriber("verification.tell_member", SelfieDecided, delivery=Delivery.IN_TRANSACTION)
def tell_member(decided: SelfieDecided) -> None:
    notify([decided.profile], "selfie", str(decided.selfie), {"approved": decided.approved})


@personal_data.exporter("verification", PhoneNumber, Selfie, shape=ExportedVerificationSerializer())
def export_verification(member: int) -> dict[str, Any]:
    image = Selfie.objects.filter(profile=member).values_list("image", flat=True).first()
    return status.describe(member) | {"selfie_jpeg_base64": b64encode(image).decode() if image else None}


@personal_data.eraser("verification", PhoneCode, PhoneNumber, Selfie)
def erase_verification(member: int) -> None:
    for model in (PhoneCode, PhoneNumber, Selfie):
        model.objects.filter(profile=member).delete()
