"""The button under the home page's charts."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from cmb.dashboard.pages import page
from matching.staff.jobs import refresh_figures
from matching.staff.models import VIEW_FIGURES


@page("figures/refresh/", "refresh_figures", VIEW_FIGURES)
@require_POST
def refresh(request: HttpRequest) -> HttpResponse:
    refresh_figures.enqueue("")
    messages.success(request, "A worker will bring the figures up to date.")
    return redirect("admin:index")
