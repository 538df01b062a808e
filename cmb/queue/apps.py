from django.apps import AppConfig


class QueueConfig(AppConfig):
    name = "cmb.queue"
    label = "queue"
    verbose_name = "Background jobs"
