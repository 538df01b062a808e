"""The staff log. It names members by public id alone, so that erasing an account leaves no name in it."""

from django.contrib.admin.models import CHANGE, LogEntry
from django.contrib.contenttypes.models import ContentType
from django.db.models import Model, QuerySet
from django.http import HttpRequest

from matching.people.models import Profile

PLAN_ENTRY = "Plan: "


def record(request: HttpRequest, subject: Model, what: str) -> LogEntry:
    return LogEntry.objects.create(
        user_id=request.user.pk or 0,
        content_type=ContentType.objects.get_for_model(subject),
        object_id=str(subject.pk),
        object_repr=subject.public_id if isinstance(subject, Profile) else str(subject)[:200],
        action_flag=CHANGE,
        change_message=what,
    )


def entries_about(profile: Profile, *, with_plans: bool) -> QuerySet[LogEntry]:
    entries = LogEntry.objects.filter(
        content_type=ContentType.objects.get_for_model(profile), object_id=str(profile.pk)
    )
    return (entries if with_plans else entries.exclude(change_message__startswith=PLAN_ENTRY)).order_by("-pk")
