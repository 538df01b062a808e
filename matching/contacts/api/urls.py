from django.urls import path

from matching.contacts.api.views import ContactViewSet

urlpatterns = [path("contacts/", ContactViewSet.as_view({"get": "retrieve", "put": "update", "delete": "destroy"}))]
