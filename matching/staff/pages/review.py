"""The queue, a card for each person, with decisions on many at once."""

from typing import Any, cast

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize

from cmb.dashboard.confirmation import confirm
from cmb.dashboard.pages import page, require, show
from cmb.errors import ConflictError, DomainError
from matching.people import identities
from matching.people.models import Profile, Status
from matching.safety import sanctions
from matching.staff import moderation, questions, review
from matching.staff.audit import record
from matching.staff.models import MODERATE
from matching.staff.pages import drafts
from matching.staff.pages.describing import standing_of
from matching.staff.pages.moderation import DecisionForm
from matching.staff.review_kinds import VIEW_REPORTS
from matching.staff.search import search

PEOPLE_PER_PAGE = 25
ITEMS_ON_A_CARD = 3
# What the button says, and what the question says of the items.
ACTIONS = {
    "dismiss": ("Dismiss", "dismissed"),
    "resolve": ("Close as dealt with", "closed as dealt with"),
    "suspend": ("Suspend", "closed as dealt with"),
    "ban": ("Ban", "closed as dealt with"),
}


class BulkForm(DecisionForm):
    action = forms.ChoiceField(choices=[(name, name) for name in ACTIONS])
    people = forms.ModelMultipleChoiceField(
        Profile.objects.order_by("pk"), error_messages={"required": "Tick at least one."}
    )


@page("review/", "review", VIEW_REPORTS)
def queue(request: HttpRequest) -> HttpResponse:
    allowed = review.kinds_for(request.user)
    kind, text = request.GET.get("kind", ""), request.GET.get("q", "").strip()
    kinds = [kind] if kind in allowed else allowed
    if request.method == "POST":
        return _decide(request, kinds)
    drafts.note_list(request)
    among = {account for one in search(text) for account in identities.accounts_of(one)} if text else None
    shown = Paginator(review.people(kinds, among), PEOPLE_PER_PAGE).get_page(request.GET.get("page"))
    accounts = {account for person in shown for account in person.accounts}
    profiles, items = Profile.objects.in_bulk(accounts), review.items_of(accounts, kinds)
    cards = [_card(person, profiles[max(person.accounts)], items) for person in shown]
    context = {"kinds": {name: review.KINDS[name].plural for name in allowed}, "kind": kind, "q": text}
    return show(
        request, "staff/review", "Review queue", shown=shown, cards=cards, draft=drafts.take(request), **context
    )


def _card(person: review.Person, profile: Profile, items: list[review.Item]) -> dict[str, Any]:
    theirs = [item for item in items if item.row.member in person.accounts]
    return {
        "profile": profile,
        "standing": standing_of(profile),
        "since": person.since,
        "summary": review.summary(theirs),
        "items": theirs[:ITEMS_ON_A_CARD],
        "more": len(theirs[ITEMS_ON_A_CARD:]),
        "closes_in_bulk": any(item.closes_in_bulk for item in theirs),
    }


def _decide(request: HttpRequest, kinds: list[str]) -> HttpResponse:
    require(request, MODERATE)
    back, form = request.get_full_path(), BulkForm(request.POST)
    drafts.keep(request, back)
    try:
        with transaction.atomic():
            identities.lock_links()  # Every ban and unban takes it, so what is confirmed is what is done.
            form.check()
            action = form.cleaned_data.pop("action")
            steps = _plan(action, form.cleaned_data, cast(User, request.user), kinds)
            who = f"{len(steps)} {pluralize(len(steps), 'person,people')}"
            lines = [line for _, _, line in steps]
            if action == "dismiss":
                lines += questions.dismissals_of([item for _, case, _ in steps for item in case.chosen])
            elif action != "resolve":
                lines.append(f"Each will read: {form.cleaned_data['message']}")
            button, state = ACTIONS[action][0], [case.items for _, case, _ in steps]
            if asking := confirm(request, f"{button}: {who}?", lines, button=button, back=back, state=state):
                return asking
            for step, case, _ in steps:
                record(request, case.profile, _act(step, case))
    except DomainError as error:
        messages.error(request, error.message)
        return redirect(back)
    drafts.drop(request)
    messages.success(request, f"{button}: done for {who}.")
    return redirect(back)


def _plan(action: str, given: dict[str, Any], by: User, kinds: list[str]) -> list[tuple[str, moderation.Case, str]]:
    """For each person who still has an item: the action that suits them, their case, and a line on what will happen."""
    typed = {name: given[name] for name in ("message", "note", "days")}
    steps = []
    for profile in {identities.accounts_of(one.pk)[0]: one for one in given["people"]}.values():
        if not (items := review.closable(profile.pk, review.kinds_for(by) if action == "ban" else kinds)):
            continue
        case = moderation.Case(profile, by, items=tuple(item.key for item in items), **typed)
        moderation.check(action, case)
        step, effect = _step(action, case)
        steps.append(
            (step, case, f"{questions.name_of(profile)}: {effect}{review.summary(items)} {ACTIONS[action][1]}.")
        )
    if not steps:
        raise ConflictError("Nothing waits about them any more, so nothing was done.")
    return steps


def _step(action: str, case: moderation.Case) -> tuple[str, str]:
    """A decision on many never eases what one of them already has."""
    if action in ("dismiss", "resolve"):
        return action, ""
    bar = sanctions.bar_on(identities.accounts_of(case.profile.pk))
    if bar and (bar.until is None or (action == "suspend" and questions.shortens(bar, case.days))):
        return "resolve", f"keeps {questions.described(bar)}. "
    if case.profile.status == Status.DELETED and (
        action == "suspend" or not identities.is_recognisable(case.profile.pk)
    ):
        return "resolve", "cannot be reached. "
    return action, "banned. " if action == "ban" else f"suspended for {case.days} day{pluralize(case.days)}. "


def _act(action: str, case: moderation.Case) -> str:
    try:
        return moderation.act(action, case)
    except DomainError as error:
        raise ConflictError(f"{questions.name_of(case.profile)}: {error.message} Nobody was changed.") from None
