from django.apps import AppConfig
from django.utils.module_loading import autodiscover_modules


class QueueConfig(AppConfig):
    name = "cmb.queue"
    label = "queue"
    verbose_name = "Background jobs"

    def ready(self) -> None:
        autodiscover_modules("jobs")
