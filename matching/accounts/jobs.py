from datetime import timedelta

from cmb import outbox
from cmb.queue.jobs import periodic
from matching.accounts import age_holds, apple_grants, bans, leaving, personal_data, providers, verification  # noqa: F401 (they register jobs and steps)
from matching.people.models import Profile, Status
from matching.people.services import PROFILE_CHANGED, PROFILES_LOADED


@periodic("accounts.drop_expired_codes", every=timedelta(minutes=10), queue="system")
def drop_expired() -> None:
    verification.drop_expired()
    providers.drop_expired()
    apple_grants.drop_unassigned()
    age_holds.drop_expired()


@outbox.effect(PROFILE_CHANGED)
def mark_banned(subjects: list[str]) -> None:
    bans.remember(Profile.objects.filter(pk__in=subjects, status=Status.BANNED))


@outbox.effect(PROFILES_LOADED)
def mark_loaded_as_banned(subjects: list[str]) -> None:
    for subject in subjects:
        first, last = subject.split("-")
        bans.remember(Profile.objects.filter(pk__gte=first, pk__lte=last, status=Status.BANNED))
