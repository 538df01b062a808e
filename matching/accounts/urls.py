from django.conf import settings
from django.urls import path
from django.views.generic import TemplateView

from matching.accounts.appeal_page import appeal_page

_page = TemplateView.as_view(template_name="account/open_in_app.html", extra_context={"app": settings.APP_NAME})

urlpatterns = [
    path("app/verify/", _page),  # Where an e-mail's link leads on a device that does not have the app.
    path("appeal/", appeal_page),
]
