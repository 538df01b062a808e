from django.apps import AppConfig
from django.db.models.signals import post_migrate


class StaffConfig(AppConfig):
    name = "matching.staff"

    def ready(self) -> None:
        from matching.staff.groups import create_groups

        post_migrate.connect(create_groups, sender=self)
