from django.apps import AppConfig


class RafflesConfig(AppConfig):
    name = "raffles"
    cmb_urls = {"": "raffles.urls"}
