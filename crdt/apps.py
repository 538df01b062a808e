from django.apps import AppConfig
from django.core import checks
from django.core.signals import setting_changed

from crdt.checks import check_servers, check_setting
from crdt.settings import forget_store


class CrdtConfig(AppConfig):
    name = "crdt"
    verbose_name = "Set store"
    default_auto_field = "django.db.models.BigAutoField"
    cmb_urls = {"api/crdt/": "crdt.permissioned_urls"}  # Any other site includes them itself.

    def ready(self) -> None:
        setting_changed.connect(forget_store)
        checks.register(check_setting, "crdt")
        checks.register(check_servers, "crdt", deploy=True)
