from django.urls import path

from raffles import pages

app_name = "raffles"
urlpatterns = [
    path("raffles/", pages.index, name="index"),
    path("raffles/<slug:slug>/", pages.raffle_page, name="raffle"),
    path("raffles/<slug:slug>/manifest.txt", pages.manifest_file, name="manifest"),
    path("raffles/<slug:slug>/record.json", pages.record_file, name="record"),
    path("prizes/<str:token>/", pages.claim_page, name="claim"),
]
