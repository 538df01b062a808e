from django.urls import path

from raffles import views

app_name = "raffles"
urlpatterns = [
    path("raffles/", views.index, name="index"),
    path("raffles/<slug:slug>/", views.raffle_page, name="raffle"),
    path("raffles/<slug:slug>/manifest.txt", views.manifest_file, name="manifest"),
    path("raffles/<slug:slug>/record.json", views.record_file, name="record"),
    path("draws/verifier/", views.checking_page, name="verifier"),
    path("draws/verify_draw.zip", views.verifier_file, name="verifier_file"),
    path("draws/specification.txt", views.specification, name="specification"),
    path("prizes/<str:token>/", views.claim_page, name="claim"),
]
