from django.apps import AppConfig


class WebAppConfig(AppConfig):
    name = "matching.webapp"
    cmb_urls = {"app/": "matching.webapp.urls"}
