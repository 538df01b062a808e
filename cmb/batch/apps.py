from django.apps import AppConfig


class BatchConfig(AppConfig):
    name = "cmb.batch"
    label = "batch"
    verbose_name = "Batch files"
