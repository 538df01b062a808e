"""Telling a member of a ban, a suspension or its lifting, and of the answer to their appeal."""

from django.conf import settings

from matching.accounts import mail
from matching.people.models import Status
from matching.safety import appeals
from matching.safety.models import Appeal, Sanction, SanctionKind


def send_sanction(sanction_id: str) -> None:
    sanction = Sanction.objects.select_related("profile").filter(pk=sanction_id).first()
    if sanction is None or not sanction.profile.email or sanction.profile.status == Status.DELETED:
        return
    profile = sanction.profile
    if sanction.in_force:
        until = sanction.until and f"{sanction.until:%Y-%m-%d %H:%M} UTC"
        link = f"{settings.PUBLIC_URL}/appeal/?token={appeals.token_for(profile, sanction)}"
        mail.send("barred", profile.email, profile.language, message=sanction.message, until=until, link=link)
    elif sanction.kind == SanctionKind.UNBAN and profile.status != Status.BANNED:
        mail.send("unbarred", profile.email, profile.language, message=sanction.message)


def send_appeal_answer(appeal_id: str) -> None:
    appeal = Appeal.objects.select_related("profile").filter(pk=appeal_id).first()
    if appeal and appeal.profile.email and appeal.profile.status != Status.DELETED:
        mail.send("appeal", appeal.profile.email, appeal.profile.language, granted=appeal.granted, answer=appeal.answer)
