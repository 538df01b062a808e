from rest_framework.routers import SimpleRouter

from matching.decisions.api.views import LikeViewSet, MatchViewSet

router = SimpleRouter()
router.register("matches", MatchViewSet, "match")
router.register("likes", LikeViewSet, "like")
urlpatterns = router.urls
