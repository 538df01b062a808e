from django.urls import path

from matching.people.api.views import MeViewSet

urlpatterns = [path("me/", MeViewSet.as_view({"get": "retrieve", "patch": "partial_update"}))]
