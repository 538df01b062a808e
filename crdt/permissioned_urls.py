"""The API for staff who have the permissions that the admin pages ask for."""

from rest_framework.routers import SimpleRouter

from crdt.api import PermissionedSetViewSet

app_name = "crdt"
router = SimpleRouter()
router.register("", PermissionedSetViewSet, basename="sets")
urlpatterns = router.urls
