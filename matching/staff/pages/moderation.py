"""Takes a moderator's decision, from a member's page or a report's."""

from typing import Any, cast

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from cmb.dashboard.confirmation import confirm
from cmb.dashboard.pages import page, require
from cmb.errors import DomainError
from cmb.forms import TextField
from matching.people import identities
from matching.people.models import Profile
from matching.safety.models import LONGEST_DETAILS, Report, ReportStatus
from matching.staff import moderation, questions
from matching.staff.audit import record
from matching.staff.models import ERASE_MEMBER, MODERATE
from matching.staff.pages import drafts

LONGEST_SUSPENSION_DAYS = 365


class DecisionForm(forms.Form):
    message = TextField(required=False, max_length=LONGEST_DETAILS)
    note = TextField(required=False, max_length=LONGEST_DETAILS)
    days = forms.IntegerField(required=False, min_value=1, max_value=LONGEST_SUSPENSION_DAYS)

    def check(self) -> None:
        for name, errors in self.errors.items():
            raise DomainError(f"{self[name].label}: {errors[0]} Nothing was done.")


class ActionForm(DecisionForm):
    action = forms.ChoiceField(choices=[(name, name) for name in moderation.ACTIONS])
    report = forms.ModelChoiceField(Report.objects.none(), required=False)
    photo = forms.CharField(required=False)
    accounts = forms.TypedMultipleChoiceField(coerce=int, required=False)

    def __init__(self, data: Any, profile: Profile) -> None:
        super().__init__(data)
        cast(Any, self.fields["report"]).queryset = profile.reports.all()
        cast(Any, self.fields["accounts"]).choices = [(one, one) for one in identities.accounts_of(profile.pk)]


@page("people/profile/<int:pk>/moderate/", "moderate", MODERATE)
@require_POST
def moderate(request: HttpRequest, pk: int) -> HttpResponse:
    form = ActionForm(request.POST, get_object_or_404(Profile, pk=pk))
    form.full_clean()
    action, report = form.cleaned_data.pop("action", ""), form.cleaned_data.get("report")
    back = reverse("admin:safety_report_change", args=[report.pk]) if report else reverse("admin:member", args=[pk])
    if action == "erase":
        require(request, ERASE_MEMBER)
    drafts.keep(request, back)
    try:
        form.check()
        with transaction.atomic():
            identities.lock_links()  # Every ban and unban takes it, so what is confirmed is what is done.
            given: dict[str, Any] = form.cleaned_data | {"items": tuple(request.POST.getlist("items"))}
            case = moderation.Case(Profile.objects.get(pk=pk), cast(User, request.user), **given)
            moderation.check(action, case)
            if (asked := questions.question(action, case)) and (
                asking := confirm(
                    request, asked.text, asked.consequences, button=asked.button, back=back, state=asked.state
                )
            ):
                return asking
            done = moderation.act(action, case)
            record(request, case.profile, done)
    except DomainError as error:
        messages.error(request, error.message)
        return redirect(back)
    drafts.drop(request)
    messages.success(request, done)
    if report and not Report.objects.filter(pk=report.pk, status=ReportStatus.OPEN).exists():
        return redirect(drafts.last_list(request))
    return redirect(back)
