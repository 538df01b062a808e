from django.urls import path

from matching.decisions.api.views import LikeViewSet

urlpatterns = [path("likes/", LikeViewSet.as_view({"get": "retrieve"}))]
