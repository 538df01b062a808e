from django.apps import AppConfig


class BillingConfig(AppConfig):
    name = "billing"
    cmb_urls = {"billing/": "billing.webhook"}
