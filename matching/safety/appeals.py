"""A banned or suspended member may ask once to have it looked at again. A token stands in for signing in."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.crypto import constant_time_compare, salted_hmac
from django.utils.translation import gettext

from cmb import events
from cmb.errors import ConflictError, DomainError
from matching.people import identities
from matching.people.models import Profile, Status
from matching.safety import sanctions
from matching.safety.events import AppealAnswered
from matching.safety.models import Appeal, Sanction


def token_for(profile: Profile, sanction: Sanction | None) -> str:
    """It works while that sanction is in force, and for nothing but reading of it and appealing."""
    signed = f"{profile.public_id} {sanction.pk if sanction else ''}"
    return f"{profile.public_id}.{salted_hmac('appeal', signed, algorithm='sha256').hexdigest()[:32]}"


def holder_of(token: str) -> Profile:
    public_id = token.partition(".")[0].replace("\0", "")
    profile = Profile.objects.filter(public_id=public_id, status=Status.BANNED).first()
    if profile and constant_time_compare(token, token_for(profile, sanctions.in_force(profile.pk))):
        return profile
    raise DomainError(gettext("This link is wrong, or the ban or suspension is over."), code="bad_appeal_token")


def explain(profile: Profile) -> dict[str, str | None]:
    """What a barred member may know, once they have proved who they are."""
    sanction = sanctions.in_force(profile.pk)
    appeal = Appeal.objects.filter(profile=profile, sanction=sanction).exclude(granted=True).first()
    return {
        "reason": (sanction.message if sanction else "") or None,
        "appeal_token": token_for(profile, sanction),
        "appeal": None if appeal is None else "waiting" if appeal.granted is None else "refused",
        "answer": (appeal.answer if appeal else "") or None,
    }


@transaction.atomic
def lodge(appeal_token: str, text: str) -> None:
    """The same text again is a retry, and succeeds."""
    Profile.objects.select_for_update(no_key=True).get(pk=holder_of(appeal_token).pk)
    profile = holder_of(appeal_token)  # Again, now that nothing can change.
    earlier = Appeal.objects.exclude(granted=True)
    appeal, _ = earlier.get_or_create({"text": text}, profile=profile, sanction=sanctions.in_force(profile.pk))
    if appeal.text != text:
        raise ConflictError(gettext("You have already appealed against this decision."), code="already_appealed")


def waiting() -> QuerySet[Appeal]:
    """An appeal lapses with its sanction."""
    stands = Q(sanction__in_force=True) | Q(sanction=None)
    return Appeal.objects.filter(stands, granted=None, profile__status=Status.BANNED)


@transaction.atomic
def answer(appeal: Appeal, *, granted: bool, text: str, by: User | None) -> None:
    """The member gets `text` by e-mail. Granting lifts the ban or suspension."""
    if not text.strip():
        raise DomainError("An appeal needs an answer, which the member will read.")
    identities.lock_links()
    unanswered = waiting().filter(pk=appeal.pk)
    if not unanswered.update(granted=granted, answer=text, answered_by=by, answered_at=timezone.now()):
        raise ConflictError("This appeal has been answered, or its sanction is over, so nothing was done.")
    if granted:
        sanctions.unban(appeal.profile_id, by=by, reason="Appeal granted.")
    events.publish(AppealAnswered(appeal.pk, appeal.profile_id, granted))
