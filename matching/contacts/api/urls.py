from django.urls import path

from matching.contacts.api.contacts import ContactViewSet
from matching.contacts.api.hiding import HiddenFromViewSet

urlpatterns = [
    path("contacts/", ContactViewSet.as_view({"get": "retrieve", "put": "update", "delete": "destroy"})),
    path("hidden-from/", HiddenFromViewSet.as_view({"get": "list", "post": "create", "delete": "clear"})),
    path("hidden-from/<slug:id>/", HiddenFromViewSet.as_view({"delete": "destroy"})),
]
