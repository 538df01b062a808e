from typing import Any

from django.core.management import BaseCommand

from cmb.config import hash_key


class Command(BaseCommand):
    help = (
        "Go on with the configured key when the database's hash key is lost for good. Bans of deleted accounts lapse,"
        " a load can bring erased members back, and contacts must be uploaded again."
    )

    def handle(self, **options: Any) -> None:
        hash_key.accept()
        self.stdout.write("The database now takes the configured key. Hashes made with the old one match nothing.")
