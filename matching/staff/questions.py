"""What a moderator is asked to agree to, worked out from what is stored now."""

from datetime import timedelta
from typing import NamedTuple

from django.template.defaultfilters import pluralize
from django.utils import timezone

from matching.people import identities
from matching.people.models import Profile
from matching.safety import sanctions
from matching.safety.models import Sanction
from matching.staff import review
from matching.staff.moderation import Case


class Question(NamedTuple):
    text: str
    consequences: list[str]
    button: str
    state: object = ""


def name_of(profile: Profile) -> str:
    return profile.name or f"the erased account {profile.public_id}"


def question(action: str, case: Case) -> Question | None:
    """None for an action that needs no confirmation."""
    name, accounts = name_of(case.profile), identities.accounts_of(case.profile.pk)
    bar = sanctions.bar_on(accounts)
    record = Sanction.objects.filter(profile__in=accounts).order_by("pk")
    state = record.values_list("pk", flat=True).last()
    others = len(accounts) - 1
    reach = [f"This reaches their {others} other account{pluralize(others)} too."] if others else []
    told = [f"They will read: {case.message}"] if case.message and not case.is_erased else []
    match action:
        case "ban":
            effect = "They are signed out, hidden from everyone, and cannot sign up again with that mailbox."
            closed = [f"This closes as dealt with: {review.summary(case.waiting)}."] if case.waiting else []
            return Question(f"Ban {name}?", [effect, *reach, *closed, *told], "Ban", state)
        case "unban" | "grant_appeal" if bar:
            latest = record.filter(in_force=True).select_related("by").last()
            origin = f", given by {latest.by} on {latest.created_at:%Y-%m-%d}" if latest and latest.by else ""
            lifted = [f"This lifts {described(bar)}{origin}."]
            lifted += [f"The note for staff was: {latest.reason}"] if latest and latest.reason else []
            return Question(f"Let {name} back in?", [*lifted, *reach, *told], "Let them back in", state)
        case "suspend" if shortens(bar, case.days) and bar:
            effect = f"This replaces {described(bar)} with one of {case.days} day{pluralize(case.days)}."
            return Question(f"Shorten the suspension of {name}?", [effect, *reach, *told], "Shorten it", state)
        case "dismiss" if dismissals := dismissals_of(case.chosen):
            return Question(f"Dismiss {review.summary(case.chosen)}?", dismissals, "Dismiss", case.items)
        case "unlink":
            strangers = Profile.objects.filter(pk__in=set(case.accounts) & set(accounts)).order_by("pk")
            effects = [
                f"These are then someone else's: {', '.join(map(name_of, strangers))}.",
                "Bans, suspensions and blocks that came only through the link are lifted. It cannot be undone.",
            ]
            return Question(f"Unlink {name}?", effects, "Unlink", state)
        case "erase":
            effects = [
                "Their profile, photos, decisions, matches and messages are deleted, and so are the notes on them.",
                "It cannot be undone. A sealed copy, which only a member's report opens, stays for 30 days.",
                *(
                    [f"The staff log keeps this for good, so it must not name them: {case.remarks}"]
                    * bool(case.remarks)
                ),
            ]
            return Question(
                f"Erase {name} ({case.profile.email or case.profile.public_id})?", effects, "Erase for good"
            )
    return None


def dismissals_of(items: list[review.Item]) -> list[str]:
    return list(dict.fromkeys(filter(None, (review.KINDS[item.kind].dismissal for item in items))))


def described(bar: sanctions.Bar) -> str:
    return f"a suspension until {bar.until:%Y-%m-%d %H:%M} UTC" if bar.until else "a ban"


def shortens(bar: sanctions.Bar | None, days: int | None) -> bool:
    return bool(bar and bar.until and bar.until > timezone.now() + timedelta(days=days or 0))
