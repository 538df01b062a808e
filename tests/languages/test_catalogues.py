"""When one of these fails, run `make messages`, fill in the Spanish, and run it again."""

import gettext
import io
import re

import pytest

from raffles import wording
from raffles.models import Reason, State
from tests import catalogues

each_catalogue = pytest.mark.parametrize("catalogue", catalogues.CATALOGUES, ids=lambda path: path.parts[-3])


def texts(content):
    return gettext.GNUTranslations(io.BytesIO(content))._catalog


def test_the_template_lists_the_marked_strings():
    assert catalogues.messages(catalogues.TEMPLATE.read_text()) == catalogues.messages(catalogues.extract())


def test_every_string_has_its_spanish():
    catalogues.run("msgcmp", catalogues.LOCALE / "es/LC_MESSAGES/django.po", catalogues.TEMPLATE)


@each_catalogue
def test_the_compiled_catalogue_is_fresh(catalogue):
    assert texts(catalogue.with_suffix(".mo").read_bytes()) == texts(catalogues.compiled(catalogue))


@each_catalogue
def test_translations_keep_their_placeholders_and_markup(catalogue):
    parts = re.compile(r"%\(\w+\)s|\{\w+\}|<[^>]+>").findall
    for key, text in texts(catalogues.compiled(catalogue)).items():
        if english := key if isinstance(key, str) else key[0]:
            assert sorted(parts(text)) == sorted(parts(english))


def test_every_state_and_reason_has_a_word():
    assert {*State.values, *Reason.values} <= wording._WORDS.keys()
