from django.urls import path

from benchmarks.feed import postgres_alone, published
from cmb.urls import urlpatterns as product

urlpatterns = [
    *product,
    path("api/v1/published/feed/", published.FeedViewSet.as_view({"get": "list"})),
    path("api/v1/published/seen/", published.FeedViewSet.as_view({"post": "create"})),
    path("api/v1/postgres/feed/", postgres_alone.FeedViewSet.as_view({"get": "list"})),
]
