"""Selfies in the moderators' queue. Each is decided on its own page, so no bulk action hands out badges."""

from base64 import b64encode
from typing import Any

from django.contrib import messages
from django.db import transaction
from django.db.models import F, QuerySet, Value
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from cmb.dashboard.pages import page, show
from matching.staff.audit import record
from matching.staff.models import MODERATE
from matching.staff.review import KINDS, Description, Kind
from matching.verification import selfies
from matching.verification.models import Refusal, Selfie

GRAVITY = 5
APPROVE = "approve"
REFUSALS = {one.value: one.label for one in (Refusal.WRONG_POSE, Refusal.UNCLEAR, Refusal.NOT_THE_SAME)}


def _waiting() -> QuerySet[Any]:
    return selfies.waiting().annotate(member=F("profile"), gravity=Value(GRAVITY))


def _describe(selfie: Selfie) -> Description:
    return Description("Selfie to compare", url=reverse("admin:selfie", args=[selfie.pk]))


KINDS.add("selfies", Kind("Selfies", MODERATE, _waiting, _describe))


@page("selfies/<int:pk>/", "selfie", MODERATE)
def compare(request: HttpRequest, pk: int) -> HttpResponse:
    selfie = selfies.waiting().defer(None).select_related("profile").filter(pk=pk).first()
    verdict = request.POST.get("verdict", "")
    if selfie and verdict not in (APPROVE, *REFUSALS):
        context = {"pose": selfies.POSES[selfie.pose], "image": b64encode(selfie.image).decode(), "refusals": REFUSALS}
        profile = selfie.profile
        return show(request, "staff/selfie", "Selfie", profile=profile, keys=profile.photo_keys.split(), **context)
    with transaction.atomic():
        if not selfie or not selfies.decide(selfie, "" if verdict == APPROVE else verdict):
            messages.error(request, "This selfie is no longer waiting, so nothing was done.")
            return redirect(f"{reverse('admin:review')}?kind=selfies")
        done = "Approved the selfie." if verdict == APPROVE else f"Refused the selfie: {REFUSALS[verdict].lower()}."
        record(request, selfie.profile, done)
    messages.success(request, done)
    following = selfies.waiting().order_by("created_at").first()
    return redirect("admin:selfie", following.pk) if following else redirect("admin:review")
