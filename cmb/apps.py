from django.apps import AppConfig
from django.db.backends.signals import connection_created
from django.utils.module_loading import autodiscover_modules


class CmbConfig(AppConfig):
    name = "cmb"
    verbose_name = "System"

    def ready(self) -> None:
        from cmb import sql
        from cmb.config import checks  # noqa: F401

        connection_created.connect(sql.configure_connection)
        autodiscover_modules("jobs", "hooks")
