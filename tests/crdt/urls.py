from django.contrib import admin
from django.urls import include, path

urlpatterns = [
    path("admin/", admin.site.urls),
    path("sets/", include("crdt.urls")),
    path("permissioned/", include("crdt.permissioned_urls", namespace="permissioned")),
]
