from typing import Any

from django.apps import AppConfig
from django.db.backends.signals import connection_created
from django.utils.module_loading import autodiscover_modules

from cmb.config import project


class CmbConfig(AppConfig):
    name = "cmb"
    verbose_name = "System"

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        project.require_defaults()
        project.require_extra_apps()

    def ready(self) -> None:
        from cmb import sql
        from cmb.config import checks

        checks.require_usable_configuration()
        connection_created.connect(sql.configure_connection)
        autodiscover_modules("jobs", "hooks")
