"""One page per member, and the conversations that it leads to."""

from typing import Any

from django.core.files.storage import default_storage
from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse

from cmb.dashboard.pages import page, show
from cmb.dashboard.panels import Link
from matching.chat.models import Message
from matching.decisions.models import Match
from matching.people import identities
from matching.people.attributes import answers, definitions
from matching.people.images import SIZES
from matching.people.models import Photo, Profile, Status
from matching.people.photos import file_name
from matching.safety import appeals, sanctions
from matching.safety.models import Report, ReportStatus, Sanction
from matching.staff import review
from matching.staff.audit import entries_about, record
from matching.staff.models import MODERATE, READ_MESSAGES, Note
from matching.staff.pages import drafts
from matching.staff.pages.describing import member_link, preferences_of, standing_of

VIEW_MEMBERS = "people.view_profile"
LISTED = 20
MESSAGES_PER_PAGE = 200
LOG_ENTRIES_PER_PAGE = 100


@page("people/profile/<int:pk>/overview/", "member", VIEW_MEMBERS)
def member(request: HttpRequest, pk: int) -> HttpResponse:
    profile = get_object_or_404(Profile, pk=pk)
    matches = Match.objects.filter(Q(low=pk) | Q(high=pk)).select_related("low", "high").order_by("-created_at")
    rows = [
        [
            member_link(match.high if match.low_id == pk else match.low),
            match.created_at,
            match.ended_at,
            Link("Read", reverse("admin:conversation", args=[match.pk])),
        ]
        for match in (matches[:LISTED] if request.user.has_perm(READ_MESSAGES) else ())
    ]
    columns = ["With", "Matched", "Ended", "Messages"]
    return show(request, "staff/member", "Member", **dossier(request, profile), matches=rows, match_columns=columns)


def dossier(request: HttpRequest, profile: Profile) -> dict[str, Any]:
    """What a moderator needs to know of a member, here and beside a report."""
    accounts = identities.accounts_of(profile.pk)
    # Whoever deletes an account still serves its suspension, and those of their other accounts.
    barring = sanctions.bar_on(accounts) if profile.status == Status.DELETED else sanctions.in_force(profile.pk)
    facts: dict[str, object] = {"Status": "Erased"}
    if profile.status != Status.DELETED:
        facts = preferences_of(profile) | {
            "Place": f"{profile.country} {profile.timezone}".strip(),
            "E-mail": profile.email or None,
            "Id in files": profile.external_id,
            "Joined": profile.created_at,
            "Last active": profile.last_active,
        }
    facts["Status"] = standing_of(profile)
    reports = Report.objects.select_related("reporter", "reported").defer("evidence").order_by("-pk")
    about, made = reports.filter(reported__in=accounts), reports.filter(reporter__in=accounts)
    return {
        "draft": drafts.take(request),
        "waiting": review.closable(profile.pk, review.kinds_for(request.user)),
        "appeal": appeals.waiting().filter(profile=profile).first(),
        "answered_appeals": profile.appeals.exclude(granted=None).select_related("answered_by").order_by("-pk"),
        "report_totals": about.aggregate(all=Count("pk"), reporters=Count("reporter", distinct=True)),
        "report_statuses": ReportStatus.values,
        "reports_made_total": made.count(),
        "profile": profile,
        "facts": facts | {"Public id": profile.public_id},
        "answers": _answers_of(profile),
        "photos": profile.photo_keys.split(),
        "is_suspended": bool(barring and barring.until),
        "is_barred_for_good": identities.is_barred([profile.pk]),
        "other_accounts": Profile.objects.filter(pk__in=accounts).exclude(pk=profile.pk).order_by("-pk"),
        "reports": about[:LISTED],
        "reports_made": made[:LISTED],
        "sanctions": Sanction.objects.filter(profile__in=accounts)
        .select_related("by", "profile")
        .order_by("-pk")[:LISTED],
        "notes": Note.objects.filter(profile=profile).select_related("author").order_by("-pk"),
    }


def _answers_of(profile: Profile) -> list[tuple[str, str]]:
    defined = definitions.current()
    own = answers.own(profile, defined)
    masked = {key: "Hidden by the member" for key in own["hidden_attributes"] if key in own["attributes"]}
    return answers.in_words(own["attributes"] | masked, defined)


@page("people/profile/<int:pk>/log/", "member_log", MODERATE)
def member_log(request: HttpRequest, pk: int) -> HttpResponse:
    """One member's part of the staff log, for moderators, who may not read the whole."""
    profile = get_object_or_404(Profile, pk=pk)
    entries = entries_about(profile, with_plans=request.user.has_perm("people.view_membership"))
    shown = Paginator(entries.select_related("user"), LOG_ENTRIES_PER_PAGE).get_page(request.GET.get("page"))
    return show(request, "staff/member_log", "Staff log", profile=profile, shown=shown)


@page("photos/<slug:key>/<slug:size>/", "photo", VIEW_MEMBERS)
def photo(request: HttpRequest, key: str, size: str) -> Any:
    """From storage, because the links on cards stop working when a member is banned."""
    shown = Photo.objects.filter(key=key, state=Photo.State.SHOWN).exclude(profile__status=Status.DELETED)
    if size not in SIZES or not shown.exists():
        raise Http404("There is no such photo.")
    try:
        return FileResponse(default_storage.open(file_name(key, size)), content_type="image/jpeg")
    except FileNotFoundError:
        raise Http404("The photo's file is missing from storage.") from None


@page("conversations/<int:pk>/", "conversation", READ_MESSAGES)
def conversation(request: HttpRequest, pk: int) -> HttpResponse:
    match = get_object_or_404(Match.objects.select_related("low", "high"), pk=pk)
    record_reading(request, match.low, match.high)
    newest_first = Message.objects.filter(match=match).order_by("-created_at", "-pk")
    if Status.DELETED in (match.low.status, match.high.status):
        newest_first = newest_first.none()  # Sealed from the deletion on, although a worker has yet to move them.
    shown = Paginator(newest_first, MESSAGES_PER_PAGE).get_page(request.GET.get("page"))
    names = {one.pk: one.name or one.public_id for one in (match.low, match.high)}
    lines = [
        {
            "name": names[one.sender_id],
            "at": one.created_at,
            "text": one.text,
            "is_other": one.sender_id == match.high_id,
        }
        for one in reversed(shown)
    ]
    return show(request, "staff/conversation", "Conversation", match=match, shown=shown, lines=lines)


def record_reading(request: HttpRequest, one: Profile, other: Profile) -> None:
    for subject, partner in ((one, other), (other, one)):
        record(request, subject, f"Read their messages with {partner.public_id}.")
