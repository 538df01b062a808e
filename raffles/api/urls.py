from rest_framework.routers import SimpleRouter

from raffles.api.views import RaffleViewSet

router = SimpleRouter()
router.register("raffles", RaffleViewSet, "raffle")
urlpatterns = router.urls
