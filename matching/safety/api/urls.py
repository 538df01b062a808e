from django.urls import path

from matching.safety.api.blocks import BlockViewSet
from matching.safety.api.reports import ReportViewSet

urlpatterns = [
    path("blocks/", BlockViewSet.as_view({"get": "list", "post": "create"})),
    path("blocks/<slug:profile>/", BlockViewSet.as_view({"delete": "destroy"})),
    path("reports/", ReportViewSet.as_view({"post": "create"})),
]
