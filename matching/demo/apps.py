from django.apps import AppConfig


class DemoConfig(AppConfig):
    name = "matching.demo"
    cmb_urls = {"demo/": "matching.demo.urls"}
