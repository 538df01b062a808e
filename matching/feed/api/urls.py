from django.urls import path

from matching.feed.api.swipes import DecisionViewSet, SeenViewSet, SwipeViewSet
from matching.feed.api.views import FeedViewSet, UndoViewSet

urlpatterns = [
    path("feed/", FeedViewSet.as_view({"get": "retrieve"})),
    path("swipes/", SwipeViewSet.as_view({"post": "create"})),
    path("seen/", SeenViewSet.as_view({"post": "create"})),
    path("decisions/", DecisionViewSet.as_view({"post": "create"})),
    path("decisions/undo/", UndoViewSet.as_view({"post": "undo"})),
]
