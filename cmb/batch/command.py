"""What the `load_*` and `export_*` commands share."""

import gc
import signal

from django.core.management.base import BaseCommand

OBJECTS_PER_COLLECTION = 100_000


class FileCommand(BaseCommand):
    requires_system_checks = ["cmb"]  # The others would import the whole API.

    def run_from_argv(self, argv: list[str]) -> None:
        # Like Ctrl-C, this removes scratch files and drafts, which hold personal data.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        # Rows are millions of short-lived lists, for which the collector would walk all of Django again and again.
        gc.freeze()
        gc.set_threshold(OBJECTS_PER_COLLECTION)
        super().run_from_argv(argv)
