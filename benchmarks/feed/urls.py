from django.urls import path

from benchmarks.feed import postgres_alone, published
from benchmarks.feed.attributes import postgres_alone as rare_wishes
from benchmarks.scale.noon import postgres_alone as noon
from cmb.urls import urlpatterns as product

urlpatterns = [
    *product,
    path("api/v1/published/feed/", published.FeedViewSet.as_view({"get": "list"})),
    path("api/v1/published/seen/", published.FeedViewSet.as_view({"post": "create"})),
    path("api/v1/postgres/feed/", postgres_alone.FeedViewSet.as_view({"get": "list"})),
    path("api/v1/rare/feed/", rare_wishes.FeedViewSet.as_view({"get": "list"})),
    path("api/v1/published/decisions/", published.FeedViewSet.as_view({"post": "decide"})),
    path("api/v1/postgres/seen/", postgres_alone.WritingViewSet.as_view({"post": "seen"})),
    path("api/v1/postgres/decisions/", postgres_alone.WritingViewSet.as_view({"post": "decide"})),
    path("api/v1/noon/feed/", noon.FeedViewSet.as_view({"get": "list"})),
    path("api/v1/noon/seen/", noon.WritingViewSet.as_view({"post": "seen"})),
    path("api/v1/noon/decisions/", noon.WritingViewSet.as_view({"post": "decide"})),
]
