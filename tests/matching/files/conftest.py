import csv
import io
import itertools

import pytest
from django.core.management import call_command

from tests.people import person

PERSON = {
    "name": "Ana",
    "gender": "woman",
    "birth_date": "1995-02-26",
    "latitude": "40.77943",
    "longitude": "-73.96359",
    "seeks": "woman|man",
    "min_age": "18",
    "max_age": "99",
    "max_distance_km": "50",
}


@pytest.fixture
def run(db, tmp_path, monkeypatch):
    """Run a command in a scratch folder, and return what it printed. After a failure, that is `run.output`."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        output = io.StringIO()
        try:
            call_command(*map(str, arguments), stdout=output, stderr=output)
        finally:
            run.output = " ".join(output.getvalue().split())
        return run.output

    return run


@pytest.fixture
def load(run, tmp_path):
    """`load("blocks", text, *options)` runs load_blocks on a file with that text."""
    numbers = itertools.count()

    def load(kind, text, *options):
        path = tmp_path / f"{kind}{next(numbers) or ''}.csv"
        path.write_text(text, encoding="utf-8")
        return run(f"load_{kind}", path, *options)

    return load


@pytest.fixture
def load_people(load):
    """Load one row for each dict of differences from a plain profile."""

    def load_people(*people, options=()):
        rows = [PERSON | person for person in people]
        text = io.StringIO()
        writer = csv.DictWriter(text, list({name: None for row in rows for name in row}))
        writer.writeheader()
        writer.writerows(rows)
        return load("profiles", text.getvalue(), *options)

    return load_people


@pytest.fixture
def keys(db):
    """The primary keys of the people a to f, who all suit each other."""
    return {name: person(external_id=name).pk for name in "abcdef"}
