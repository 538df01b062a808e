from django.urls import path

from matching.feed.api.views import DecisionViewSet, FeedViewSet, SeenViewSet

urlpatterns = [
    path("feed/", FeedViewSet.as_view({"get": "retrieve"})),
    path("seen/", SeenViewSet.as_view({"post": "create"})),
    path("decisions/", DecisionViewSet.as_view({"post": "create"})),
    path("decisions/undo/", DecisionViewSet.as_view({"post": "undo"})),
]
