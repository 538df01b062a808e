"""The shipped translations. `make messages` runs this to bring them up to date with the source."""

import os
import re
import subprocess
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import django
from django.core.management import call_command
from django.core.management.commands import makemessages
from django.test import override_settings

ROOT = Path(__file__).parent.parent
LOCALE = ROOT / "cmb" / "locale"
TEMPLATE = LOCALE / "messages.pot"
CATALOGUES = sorted(LOCALE.glob("*/LC_MESSAGES/django.po"))
SOURCES = ("cmb", "matching", "raffles", "templates")
# Their marked strings are Django's own.
STAFF_PAGES = ("templates/admin/*", "templates/unfold/*")
HEADER = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n\n'


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def extract():
    """A template of the strings that are marked now."""
    ignored = [*(one.name for one in ROOT.iterdir() if one.name not in SOURCES), "locale", *STAFF_PAGES]
    with TemporaryDirectory() as folder, override_settings(LOCALE_PATHS=[folder]), chdir(ROOT):
        options = {"all": True, "keep_pot": True, "no_wrap": True, "no_location": True, "verbosity": 0}
        call_command(makemessages.Command(), ignore_patterns=ignored, **options)
        return HEADER + Path(folder, "django.pot").read_text(encoding="utf-8").partition("\n\n")[2]


def compiled(catalogue):
    return run("msgfmt", "--check-format", "--output-file=-", catalogue)


def messages(template):
    """Without their order, or the flags, which differ between versions of gettext."""
    return set(re.sub(r"(?m)^#.*\n", "", template).strip().split("\n\n"))


def update():
    TEMPLATE.write_text(extract(), encoding="utf-8")
    for catalogue in CATALOGUES:
        run("msgmerge", "--quiet", "--update", "--backup=none", "--no-wrap", catalogue, TEMPLATE)
        run("msgattrib", "--no-obsolete", "--no-wrap", "--output-file", catalogue, catalogue)
        catalogue.with_suffix(".mo").write_bytes(compiled(catalogue))


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    update()
