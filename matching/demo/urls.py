from django.urls import path

from matching.demo import views

urlpatterns = [path("", views.describe), path("sign-in/<str:email>/", views.sign_in)]
