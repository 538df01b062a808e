from importlib.util import find_spec

from django.conf import settings
from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerView

from cmb.monitoring import metrics, probes

_APPS = [app for app in settings.INSTALLED_APPS if app.startswith(("matching.", "raffles"))]

urlpatterns = [
    # An app's API is routed in its `api/urls.py`, and its public pages in its `urls.py`.
    *(path("api/v1/", include(f"{app}.api.urls")) for app in _APPS if find_spec(f"{app}.api")),
    *(path("", include(f"{app}.urls")) for app in _APPS if find_spec(f"{app}.urls")),
    path("api/schema/", SpectacularAPIView.as_view(), name="schema"),
    path("api/docs/", SpectacularSwaggerView.as_view(), name="api-docs"),
    path("api/crdt/", include("crdt.permissioned_urls")),
    path("admin/", admin.site.urls),
    path("healthz", probes.healthz),
    path("readyz", probes.readyz),
    path("metrics", metrics.view),
    path("", RedirectView.as_view(pattern_name="api-docs")),
]

handler400 = "cmb.api.errors.bad_request"
handler404 = "cmb.api.errors.not_found"
handler500 = "cmb.api.errors.server_error"
