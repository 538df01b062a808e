from django.urls import path

from matching.webapp import views

urlpatterns = [
    path("", views.page, name="web-app"),
    path("offline.js", views.service_worker),  # A service worker covers only what is below its own address.
]
