from django.urls import path

from matching.people.api.attributes import AttributeViewSet
from matching.people.api.photos import OwnPhotoViewSet, PhotoFileViewSet, PhotoUploadViewSet
from matching.people.api.views import MeViewSet

urlpatterns = [
    path("attributes/", AttributeViewSet.as_view({"get": "retrieve"})),
    path("me/", MeViewSet.as_view({"get": "retrieve", "patch": "partial_update"})),
    path("me/photos/", PhotoUploadViewSet.as_view({"post": "create"})),
    path("me/photos/order/", OwnPhotoViewSet.as_view({"put": "update"})),
    path("me/photos/<str:key>/", OwnPhotoViewSet.as_view({"delete": "destroy"})),
    path("photos/<str:key>/", PhotoFileViewSet.as_view({"get": "retrieve"})),
]
