"""The pages to time: the custom ones, searches, and the list and one row of every model in the admin."""

from django.contrib import admin
from django.urls import NoReverseMatch, reverse

from matching.decisions.matches import between
from matching.feed.selection import CardSelector
from matching.people.models import Profile
from matching.safety.models import Report


def every_page() -> dict[str, tuple[str, str]]:
    viewer = Profile.objects.get(pk=1)
    candidate = Profile.objects.get(pk=CardSelector(viewer.pk).deal(20)[-1].candidate)
    report = Report.objects.earliest("pk")
    conversation = between(report.reported_id, report.reporter_id).get().pk
    explain, members = f"/admin/explain/?viewer={viewer.public_id}", "/admin/people/profile/"
    pages = {
        "dashboard": ("/admin/", "yesterday"),
        "models": ("/admin/models/", "B less A"),
        "places": ("/admin/places/", "Ran dry"),
        "health": ("/admin/health/", "noeviction"),
        "explain a feed": (explain, candidate.name),
        "explain a pair": (f"{explain}&candidate={candidate.public_id}", "As card"),
        "member": (f"{members}{report.reported_id}/overview/", "Invented warning"),
        "conversation": (f"/admin/conversations/{conversation}/", "Invented greeting"),
        "search by name": (f"{members}?q=invented+1", "Invented 1"),
        "search by an unknown name": (f"{members}?q=nobody", "nobody"),
        "search by an unknown e-mail": (f"{members}?q=nobody@example.com", "nobody"),
        "closed reports": ("/admin/safety/report/?status=dismissed", "Invented complaint"),
        "a member's decisions": (f"/admin/decisions/decision/?q={viewer.email}", viewer.public_id),
        "a member's matches": (f"/admin/decisions/match/?q={report.reported.email}", report.reported.public_id),
        "a member's staff log": (f"/admin/admin/logentry/?q={viewer.public_id}", "Explained their feed"),
    }
    for model in admin.site._registry:
        meta = model._meta
        route = f"admin:{meta.app_label}_{meta.model_name}"
        if meta.label != "feed.FeedSettings":  # Its list only redirects to its one row.
            pages[f"list of {meta.label}"] = reverse(f"{route}_changelist"), ""
        try:
            page = reverse(f"{route}_change", args=["PK"])
        except NoReverseMatch:
            continue
        if row := model._default_manager.order_by("pk").first():
            pages[f"one {meta.label}"] = page.replace("PK", str(row.pk)), ""
    return pages
