from datetime import datetime, timedelta
from typing import Any, TypedDict

from cmb import personal_data
from cmb.durability.restore_steps import RESTORE_STEPS, RestoreStep
from cmb.events import Delivery, subscriber
from matching.accounts import jobs, restoring
from matching.accounts.events import AppleGrantReceived, CodeRequested, SignInChanged
from matching.accounts.models import AppleGrant, Notice, ProviderLink
from matching.people.events import (
    Erased,
)
from matching.people.models import Token
from matching.safety.events import AppealAnswered, Sanctioned
from matching.safety.models import Sanction

# Longer than any request or job that began before the deletion, and might write after it.
SECOND_PASS_AFTER = timedelta(minutes=15)

personal_data.not_exported(AppleGrant, because="It is a secret of Apple's.")
personal_data.not_exported(Notice, because="It lasts only until its e-mail is sent.")

RESTORE_STEPS.add("revoked tokens", RestoreStep(restoring.note_tokens, restoring.revoke_again))
RESTORE_STEPS.add("erased members", RestoreStep(restoring.note_erased, restoring.erase_again))
RESTORE_STEPS.add("photos", RestoreStep(restoring.note_photos, restoring.delete_unnamed_photos))


@subscriber("accounts.send_code", CodeRequested, delivery=Delivery.IN_TRANSACTION)
def send_code(requested: CodeRequested) -> None:
    jobs.send_code.enqueue_durably(str(requested.verification))


@subscriber("accounts.send_notice", SignInChanged, delivery=Delivery.IN_TRANSACTION)
def send_notice(changed: SignInChanged) -> None:
    jobs.send_notice.enqueue_durably(str(changed.notice))


@subscriber("accounts.send_sanction", Sanctioned, delivery=Delivery.IN_TRANSACTION)
def send_sanction(sanctioned: Sanctioned) -> None:
    if Sanction.objects.filter(pk=sanctioned.sanction).exclude(message="").exists():
        jobs.send_sanction.enqueue_durably(str(sanctioned.sanction))


@subscriber("accounts.send_appeal_answer", AppealAnswered, delivery=Delivery.IN_TRANSACTION)
def send_appeal_answer(answered: AppealAnswered) -> None:
    jobs.send_appeal_answer.enqueue_durably(str(answered.appeal))


@subscriber("accounts.settle_apple_grant", AppleGrantReceived, delivery=Delivery.IN_TRANSACTION)
def settle_apple_grant(received: AppleGrantReceived) -> None:
    jobs.settle_apple_grant.enqueue_durably(str(received.grant))


@subscriber("accounts.erase", Erased, delivery=Delivery.IN_TRANSACTION)
def run_erasers(erased: Erased) -> None:
    jobs.erase.enqueue_durably(str(erased.profile))
    jobs.erase_again.enqueue_durably(str(erased.profile), delay=SECOND_PASS_AFTER)


class ExportedDevice(TypedDict):
    device: str
    created_at: datetime
    last_used: datetime | None


class ExportedProvider(TypedDict):
    provider: str
    subject: str


class ExportedAccount(TypedDict):
    devices: list[ExportedDevice]
    providers: list[ExportedProvider]


@personal_data.exporter("account", Token, ProviderLink, shape=ExportedAccount)
def export_sign_ins(member: int) -> dict[str, Any]:
    return {
        "devices": list(
            Token.objects.filter(profile=member).order_by("pk").values("device", "created_at", "last_used")
        ),
        "providers": list(ProviderLink.objects.filter(profile=member).values("provider", "subject")),
    }


@personal_data.eraser("sign-ins", Token, ProviderLink, Notice, AppleGrant)
def erase_sign_ins(member: int) -> None:
    for model in (Token, ProviderLink, Notice):
        model.objects.filter(profile=member).delete()
    grants = AppleGrant.objects.filter(profile=member).values_list("pk", flat=True)
    jobs.settle_apple_grant.enqueue_many_durably(map(str, grants))  # It revokes them first.
