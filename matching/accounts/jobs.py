from datetime import timedelta

from cmb import outbox
from cmb.queue.jobs import periodic
from matching.accounts import bans, leaving, personal_data, verification  # noqa: F401 (they register jobs and steps)
from matching.people.models import Profile, Status
from matching.people.services import PROFILE_CHANGED, PROFILES_LOADED
from matching.safety import reports
from matching.safety.models import Report

periodic("accounts.drop_expired_codes", every=timedelta(minutes=10), queue="system")(verification.drop_expired)


@outbox.effect(PROFILE_CHANGED)
def mark_banned(subjects: list[str]) -> None:
    bans.remember(Profile.objects.filter(pk__in=subjects, status=Status.BANNED))


@outbox.effect(PROFILES_LOADED)
def mark_loaded_as_banned(subjects: list[str]) -> None:
    for subject in subjects:
        first, last = subject.split("-")
        bans.remember(Profile.objects.filter(pk__gte=first, pk__lte=last, status=Status.BANNED))


@reports.evidence("prompts")
def copy_prompts(report: Report) -> list[dict[str, str]]:
    return Profile.objects.get(pk=report.reported_id).prompts
