from django.contrib import admin
from django.urls import path
from django.views.generic import RedirectView
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerView

from cmb import languages, routes
from cmb.monitoring import metrics, probes

urlpatterns = [
    *routes.api_routes(),
    *routes.page_routes(),
    path("api/schema/", languages.without_lang(SpectacularAPIView.as_view()), name="schema"),
    path("api/docs/", SpectacularSwaggerView.as_view(), name="api-docs"),
    path("admin/", admin.site.urls),
    path("healthz", probes.healthz),
    path("readyz", probes.readyz),
    path("metrics", metrics.view),
    path("", RedirectView.as_view(pattern_name="api-docs")),
]

handler400 = "cmb.api.errors.bad_request"
handler404 = "cmb.api.errors.not_found"
handler500 = "cmb.api.errors.server_error"
