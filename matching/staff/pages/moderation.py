"""Takes a moderator's decision, from a member's page or a report's."""

from typing import Any, cast

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from cmb.dashboard.pages import page, require, show
from cmb.errors import DomainError
from matching.people.models import Profile
from matching.safety.models import LONGEST_DETAILS, Report, ReportStatus
from matching.staff import moderation
from matching.staff.audit import record
from matching.staff.models import ERASE_MEMBER, MODERATE

LONGEST_SUSPENSION_DAYS = 365


class TextField(forms.CharField):
    def to_python(self, value: Any) -> str:
        # A browser counts a line break as one character against `maxlength`, then sends two.
        return (super().to_python(value) or "").replace("\r\n", "\n")


class ActionForm(forms.Form):
    action = forms.ChoiceField(choices=[(name, name) for name in moderation.ACTIONS])
    report = forms.ModelChoiceField(Report.objects.none(), required=False)
    reason = TextField(required=False, max_length=LONGEST_DETAILS)
    days = forms.IntegerField(required=False, min_value=1, max_value=LONGEST_SUSPENSION_DAYS)
    photo = forms.CharField(required=False)

    def __init__(self, data: Any, profile: Profile) -> None:
        super().__init__(data)
        cast(Any, self.fields["report"]).queryset = profile.reports.all()


@page("people/profile/<int:pk>/moderate/", "moderate", MODERATE)
@require_POST
def moderate(request: HttpRequest, pk: int) -> HttpResponse:
    profile = get_object_or_404(Profile, pk=pk)
    form = ActionForm(request.POST, profile)
    if not form.is_valid():
        for name, errors in form.errors.items():
            messages.error(request, f"{form[name].label}: {errors[0]} Nothing was done.")
        return _back(profile, form.cleaned_data.get("report"))
    action = form.cleaned_data.pop("action")
    case = moderation.Case(profile, cast(User, request.user), **form.cleaned_data)
    if action == "erase":
        require(request, ERASE_MEMBER)
        if "confirmed" not in request.POST:
            return show(request, "staff/erase", "Erase an account", profile=profile)
    try:
        with transaction.atomic():
            done = moderation.act(action, case)
            record(request, profile, done)
    except DomainError as error:
        messages.error(request, error.message)
        return _back(profile, case.report)
    messages.success(request, done)
    if case.report and not Report.objects.filter(pk=case.report.pk, status=ReportStatus.OPEN).exists():
        return redirect("admin:safety_report_changelist")
    return _back(profile, case.report)


def _back(profile: Profile, report: Report | None) -> HttpResponse:
    return redirect("admin:safety_report_change", report.pk) if report else redirect("admin:member", profile.pk)
