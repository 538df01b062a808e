from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_safe

from cmb import languages
from matching.accounts.appeal_page import appeal_page


@require_safe
@languages.translated_page
def open_in_app(request: HttpRequest) -> HttpResponse:
    """Where an e-mail's link leads on a device that does not have the app."""
    if settings.WEB_APP:
        return redirect("/app/")  # The browser takes the link's `#ticket=…` along.
    return render(request, "account/open_in_app.html", {"app": settings.APP_NAME})


urlpatterns = [
    path("app/verify/", open_in_app),
    path("appeal/", appeal_page),
]
