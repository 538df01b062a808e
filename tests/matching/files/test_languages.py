import csv

import pytest
from django.core.management import CommandError


@pytest.mark.thorough
def test_languages_are_loaded_and_exported_even_if_not_offered(town, load_people, run, tmp_path):
    load_people({"id": "a", "language": "es_MX"}, {"id": "b", "language": "FR"}, {"id": "c", "language": ""})
    load_people({"id": "a", "name": "Anita"})
    run("export_profiles", "out.csv")
    rows = csv.DictReader((tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines())
    assert {row["id"]: row["language"] for row in rows} == {"a": "es-mx", "b": "fr", "c": ""}


def test_a_language_by_its_name_is_refused(town, load_people, run):
    with pytest.raises(CommandError) as refusal:
        load_people({"id": "a", "language": "Spanish"})
    assert "a language code such as es" in f"{refusal.value} {run.output}"
