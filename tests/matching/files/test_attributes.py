from types import SimpleNamespace

import pytest
from django.core.management import CommandError

from cmb.batch.problems import BadFile
from matching.files.attributes import Writer
from matching.people.attributes import answers, declarations, definitions
from matching.people.models import Attribute, Profile
from tests.attributes import ANSWERS, FILE, define
from tests.people import Person, person

pytestmark = pytest.mark.usefixtures("town")


def own(name):
    profile = Profile.objects.get(external_id=name)
    return tuple(answers.own(profile, definitions.current()).values())


def test_the_starter_loads_as_windows_saves_it(run, tmp_path):
    (tmp_path / "a.toml").write_text(declarations.STARTER.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert "Added height." in run("load_attributes", "a.toml")
    assert "already" in run("load_attributes", "a.toml")
    assert "[religion]" in run("load_attributes", "--print-starter")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("[a\n", "not valid TOML.*line 1"),
        ("a = " + "[" * 5000, "nested|TOML"),
        ('kind = "text"', "single brackets"),
        ('[a]\nkind = "date"', "Set kind"),
        ('[a]\nkind = "text"\nsensitve = true', 'no setting "sensitve"'),
        ('[a]\nkind = "text"\nsensitive = "yes"', "bool.*sensitive"),
        ('[a]\nkind = "number"\nmin = 5', "min and a greater max"),
        ('[a]\nkind = "choice"', "List its options"),
        ('[a]\nkind = "choice"\noptions = ["A b", "a_b"]', "twice"),
        ('[a]\nkind = "choice"\noptions = ["x"]\nretired_options = ["y"]', "never been an option"),
        ('[birthdate]\nkind = "text"', "column birth_date"),
        ('[Height]\nkind = "text"', "A key is"),
        ("[prompts]\nmax = 11", "between 0 and 10"),
        ("".join(f'[a{n}]\nkind = "text"\n' for n in range(65)), "65 attributes"),
        (f'[a]\nkind = "choice"\noptions = {[str(n) for n in range(1025)]}', "1,025 options"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_names_its_fault(run, tmp_path, text, message):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(CommandError, match=message):
        run("load_attributes", "a.toml")
    assert not Attribute.objects.exists()


def test_cells_are_read_as_people_write_them(load_people):
    define(FILE + '[zone]\nkind = "number"\nmin = 0\nmax = 5')
    load_people(
        {"id": "a", "faith": "None", "Height": "171.0", "tongues": "Portuguese, en", "zone": "0"},
        {"id": "b", "faith": "NULL", "tongues": "C, and then some|en", "hidden_attributes": "nothing"},
        {"id": "c", "tongues": "[]", "hidden_attributes": "height; faith"},
        {"id": "d", "faith": "other", "status": "deleted"},
    )
    assert own("a") == ({"faith": "none", "height": 171, "tongues": ["en", "pt"], "zone": 0}, ["faith"])
    assert (own("b"), own("c")) == (({"tongues": ["c++", "en"]}, []), ({}, ["faith", "height"]))
    assert Profile.objects.get(status="deleted").attributes_json == "{}"


@pytest.mark.thorough
def test_a_later_file_changes_only_its_own_columns(load_people):
    define()
    load_people({"id": "a", "faith": "other", "height": "171", "motto": "Hi", "hidden_attributes": "height"})
    assert "1 updated" in load_people({"id": "a", "height": "180", "motto": ""})
    assert "1 unchanged" in load_people({"id": "a", "height": "180"})
    load_people({"id": "a", "name": "Bia"})
    assert own("a") == ({"faith": "other", "height": 180}, ["height"])
    assert Profile.objects.get().shown_attributes_json == '{"faith":"other"}'


def test_bad_cells_are_named(load_people, run):
    define()
    bad = {"faith": "jedi", "height": "99", "tongues": "en|pt|c++", "motto": "x" * 21, "hidden_attributes": "shoe"}
    rows = [{"id": key, key: cell} for key, cell in bad.items()]
    rows += [{"id": "x", "dealbreakers": "tall"}, {"id": "y", "dealbreakers": '{"shoe": {"min": 1}}'}]
    with pytest.raises(CommandError, match="No row is valid"):
        load_people(*rows)
    for cause in (
        "not one of none",
        "less than 100",
        "more than 2 choices",
        "longer than 20",
        "not a JSON",
        "not valid",
    ):
        assert cause in run.output


def test_loaded_dealbreakers_hold(load_people):
    define()
    picky = {"id": "a", "dealbreakers": '{"height": {"min": 180}}'}
    load_people(picky, {"id": "b", "height": "170"}, {"id": "c", "height": "190"})
    a, b, c = (Person(one) for one in Profile.objects.order_by("external_id"))
    assert (a.feed(), b.feed()) == ([c.id], [c.id])


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["people.csv", "people.parquet"])
def test_an_export_loads_as_it_was(run, name):
    define()
    refusals = {"height": {"min": 160, "max": 190, "unanswered": False}}
    people = [
        person(external_id="a", attributes=ANSWERS, dealbreakers=refusals),
        person(external_id="b", attributes={"faith": "other", "tongues": ["c++"]}, hidden_attributes=[]),
        person(external_id="c", attributes={"height": 200}, hidden_attributes=["height"]),
    ]
    before = [one.get("me/") for one in people]
    run("export_profiles", name)
    blank = dict.fromkeys(("attributes_json", "visibility_json", "shown_attributes_json", "dealbreakers_json"), "{}")
    Profile.objects.update(as_loaded=True, **blank)
    run("load_profiles", name)
    assert [one.get("me/") for one in people] == before


@pytest.mark.slow
def test_the_most_attributes_and_options_load_and_export(load_people, run):
    options = [f"o{number}" for number in range(16)]
    define("".join(f'[a{number}]\nkind = "choices"\noptions = {options}\n' for number in range(64)))
    cells = {f"a{number}": "o1|o15|o7" for number in range(64)}
    load_people(*({"id": f"p{number}", **cells} for number in range(2500)))
    run("export_profiles", "all.csv")
    assert "2,500 unchanged" in run("load_profiles", "all.csv")


def test_an_export_leaves_out_what_is_retired(run, tmp_path):
    define()
    person(attributes={"height": 171}, dealbreakers={"height": {"min": 160}})
    define(FILE.replace("min = 100", "min = 100\nretired = true"))
    run("export_profiles", "people.csv")
    assert "height" not in (tmp_path / "people.csv").read_text()


def test_a_load_outlasts_a_new_label_but_not_a_new_meaning():
    define()
    writer = Writer(SimpleNamespace(headers={"dealbreakers": "dealbreakers"}), definitions.current())
    define(FILE.replace("Height in cm", "Stature").replace("English", "Inglês"))
    assert writer.complete({"cells": ["{}"]})["dealbreakers_json"] == ["{}"]
    define(FILE.replace("max = 250", "max = 240"))
    with pytest.raises(BadFile, match="changed during the load"):
        writer.complete({"cells": ["{}"]})
