from pathlib import Path
from typing import Any

from django.core.management.commands import makemessages

import cmb

TEMPLATE = Path(cmb.__file__).with_name("locale") / "messages.pot"


class Command(makemessages.Command):
    help = "Django's makemessages. The catalogue also lists cmb's own messages, so that a project can translate them."

    def process_files(self, file_list: Any) -> None:
        super().process_files(file_list)
        if self.domain == "django" and self.default_locale_path:
            pot = Path(self.default_locale_path, "django.pot")
            makemessages.write_pot_file(str(pot), TEMPLATE.read_text(encoding="utf-8"))
