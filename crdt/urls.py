"""The API for any member of staff."""

from rest_framework.routers import SimpleRouter

from crdt.api import SetViewSet

app_name = "crdt"
router = SimpleRouter()
router.register("", SetViewSet, basename="sets")
urlpatterns = router.urls
