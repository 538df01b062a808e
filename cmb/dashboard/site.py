from functools import wraps
from typing import Any

from django.contrib.admin import ModelAdmin
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.loader import render_to_string
from django.templatetags.static import static
from django.urls import URLPattern, path
from django.utils.decorators import method_decorator
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_protect
from unfold.sites import UnfoldAdminSite

from cmb.api.errors import OUTAGES
from cmb.dashboard import second_factor_pages
from cmb.dashboard.confirmation import UnconfirmedError
from cmb.dashboard.defaults import SiteDefaults
from cmb.dashboard.menu import sidebar
from cmb.dashboard.pages import PAGES, View, show
from cmb.dashboard.panels import read_panels
from cmb.dashboard.resubmission import once
from cmb.dashboard.sign_in import ThrottledSignInForm


class StaffSite(UnfoldAdminSite):  # type: ignore[misc]
    index_title = "Dashboard"
    index_template = "admin/dashboard/home.html"
    login_form = ThrottledSignInForm

    def register(self, model_or_iterable: Any, admin_class: Any = None, **options: Any) -> None:
        base = admin_class or ModelAdmin
        if not issubclass(base, SiteDefaults):
            bases = (SiteDefaults,) if base is ModelAdmin else (SiteDefaults, base)
            base = type(base.__name__, bases, {"__module__": base.__module__})
        super().register(model_or_iterable, base, **options)

    def extra_urls(self) -> list[URLPattern]:
        second_step = login_not_required(never_cache(csrf_protect(_outage_as_503(second_factor_pages.view))))
        pages = [path(page.route, self.admin_view(page.view), name=page.name) for page in PAGES.values()]
        return [path("second-factor/", second_step, name="second_factor"), *pages]

    def extra_context(self, context: dict[str, Any], request: HttpRequest) -> dict[str, Any]:
        return context | {
            "styles": [*context["styles"], static("dashboard/staff.css")],
            "scripts": [*context["scripts"], static("dashboard/unsent.js")],
            "show_history": False,  # That is the staff log, which has its own permission.
            "sidebar_navigation": sidebar(request, context["available_apps"]),
        }

    def admin_view(self, view: View, cacheable: bool = False) -> View:
        return _outage_as_503(super().admin_view(_refusal_as_page(once(view)), cacheable))

    def index(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> Any:
        alerts = [(panel.title, alert) for panel, read in read_panels(request, "health") for alert in read.alerts]
        return super().index(request, {"alerts": alerts, "panels": read_panels(request, "home")})

    @method_decorator(login_not_required)
    def login(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        response = _outage_as_503(self._sign_in)(request, extra_context)
        form = getattr(response, "context_data", {}).get("form")
        if form and form.retry_after:
            response.status_code, response["Retry-After"] = 429, form.retry_after
        return response

    def _sign_in(self, request: HttpRequest, extra_context: dict[str, Any] | None) -> HttpResponse:
        response: HttpResponse = super().login(request, extra_context)
        if request.method == "POST" and isinstance(response, HttpResponseRedirect):
            return second_factor_pages.after_password(request, response)
        return response


def _refusal_as_page(view: View) -> View:
    """Inside the admin's frame, so that the sidebar shows where else to go."""

    @wraps(view)
    def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            return view(request, *args, **kwargs)
        except UnconfirmedError as unconfirmed:
            return unconfirmed.page
        except PermissionDenied:
            status, title, explanation = 403, "Not allowed", "None of your groups has the permission for this."
        except Http404:
            status, title, explanation = 404, "Not found", "There is no such page or record."
        response = show(request, "dashboard/refused", title, explanation=explanation)
        response.status_code = status
        return response

    return guarded


def _outage_as_503(view: View) -> View:
    @wraps(view)
    def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            # Loading a session hides an outage and signs the user out. Asking whether it exists does neither.
            request.session.exists(request.session.session_key or "none")
            return view(request, *args, **kwargs)
        except OUTAGES:
            page = render_to_string("admin/dashboard/unavailable.html")
            return HttpResponse(page, status=503, headers={"Retry-After": "5", "Cache-Control": "no-store"})

    return guarded
