from typing import Any

from django.core.management import BaseCommand, CommandError

from cmb.durability import repair


class Command(BaseCommand):
    help = "Rebuild Redis's indexes from SQL. It is safe beside live traffic."

    def handle(self, **options: Any) -> None:
        repair.rebuild_indexes(force=True, wait=True, report=self.stdout.write)
        if failed := repair.outdated_indexes():
            raise CommandError(f"Could not rebuild: {', '.join(failed)}. The log above says why.")
        self.stdout.write("Redis agrees with SQL.")
