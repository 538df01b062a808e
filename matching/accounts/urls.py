from django.conf import settings
from django.urls import path
from django.views.generic import TemplateView

_page = TemplateView.as_view(template_name="account/open_in_app.html", extra_context={"app": settings.APP_NAME})

# Where an e-mail's link leads on a device that does not have the app.
urlpatterns = [path("app/verify/", _page)]
