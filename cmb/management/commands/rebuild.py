from typing import Any

from django.core.management import BaseCommand

from cmb.durability import repair


class Command(BaseCommand):
    help = "Rebuild Redis's indexes from SQL. It is safe beside live traffic. Outside models' output is left as it is."

    def handle(self, **options: Any) -> None:
        repair.rebuild_indexes(force=True, wait=True, report=self.stdout.write)
        self.stdout.write("Redis agrees with SQL.")
