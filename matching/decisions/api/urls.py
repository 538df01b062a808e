from django.urls import path

from matching.decisions.api.views import LikeViewSet, SecondLookViewSet, SentLikeViewSet

urlpatterns = [
    path("likes/", LikeViewSet.as_view({"get": "retrieve"})),
    path("likes/sent/", SentLikeViewSet.as_view({"get": "list"})),
    path("likes/sent/<slug:profile>/", SentLikeViewSet.as_view({"delete": "destroy"})),
    path("decisions/look-again/", SecondLookViewSet.as_view({"post": "create"})),
]
