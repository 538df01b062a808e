from django.urls import path

from billing.api.views import PurchaseViewSet

urlpatterns = [path("purchases/", PurchaseViewSet.as_view({"get": "list"}))]
