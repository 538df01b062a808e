from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse

from cmb.dashboard.pages import page, show
from matching.people import grid
from matching.people.models import Profile, Status
from matching.staff import explain
from matching.staff.audit import record
from matching.staff.models import EXPLAIN_FEED
from matching.staff.pages.describing import preferences_of
from matching.staff.search import identified_by


class MemberField(forms.CharField):
    def clean(self, value: Any) -> Any:
        if not (text := super().clean(value)):
            return None
        found = list(identified_by(text))
        if len(found) != 1:
            raise forms.ValidationError(f"{'Several members have' if found else 'No member has'} this e-mail or id.")
        if found[0].status == Status.DELETED:
            raise forms.ValidationError("This account was erased, so it has no feed and is in none.")
        return found[0]


class ExplainForm(forms.Form):
    viewer = MemberField(label="Viewer's e-mail or id", max_length=254)
    candidate = MemberField(label="Candidate's e-mail or id (optional)", max_length=254, required=False)


@page("explain/", "explain", EXPLAIN_FEED)
def explanation(request: HttpRequest) -> HttpResponse:
    form = ExplainForm(request.GET or None)
    found: dict[str, Any] = {}
    if form.is_valid():
        viewer, candidate = form.cleaned_data["viewer"], form.cleaned_data["candidate"]
        record(request, viewer, f"Explained their feed{f' as to {candidate.public_id}' if candidate else ''}.")
        found = _pair(viewer, candidate) if candidate else _feed(viewer)
    return show(request, "staff/explain", "Explain a feed", form=form, **found)


def _feed(viewer: Profile) -> dict[str, Any]:
    feed = explain.explain_feed(viewer)
    return {
        "people": [("Viewer", viewer, preferences_of(viewer))],
        "feed": feed,
        "stage_columns": ["Source", *map(str.capitalize, explain.STAGES), "Dealt"],
        "stages": [[source, *counts] for source, counts in feed.stages.items()],
    }


def _pair(viewer: Profile, candidate: Profile) -> dict[str, Any]:
    return {
        "people": [("Viewer", viewer, preferences_of(viewer)), ("Candidate", candidate, preferences_of(candidate))],
        "pair": explain.explain_pair(viewer, candidate),
        "km": grid.km_of_gap(float(grid.gap_between(viewer.cell, candidate.cell))),
        "deepest": explain.DEEPEST_SEARCH,
    }
