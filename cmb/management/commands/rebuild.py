from typing import Any

from django.core.management import BaseCommand

from cmb import mending


class Command(BaseCommand):
    help = "Rebuild Redis's indexes from SQL. It is safe beside live traffic. Outside models' output is left as it is."

    def handle(self, **options: Any) -> None:
        mending.mend(force=True, wait=True, report=self.stdout.write)
        self.stdout.write("Redis agrees with SQL.")
