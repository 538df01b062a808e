from rest_framework.routers import SimpleRouter

from matching.safety.api.blocks import BlockViewSet

router = SimpleRouter()
router.register("blocks", BlockViewSet, "block")
urlpatterns = router.urls
