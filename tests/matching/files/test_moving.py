"""Moving a service in while the old one still runs, checking the move, and leaving."""

import csv
import json
import os
import re
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import pytest
from django.core.files.storage import default_storage
from django.core.management import CommandError
from django.db import connection
from PIL import Image

from cmb.runtime.programs import find_program
from matching.chat.models import Message
from matching.decisions.models import Decision, Verdict
from matching.files import exports
from matching.people import identities
from matching.people.models import Profile
from matching.safety import sanctions

MANUAL = Path(__file__).parents[3] / "docs/batch-files.md"


def stored(*fields):
    return {one: rest for one, *rest in Profile.objects.values_list("external_id", *fields)}


def exported(run, kind):
    run(f"export_{kind}", "out.csv")
    with Path("out.csv").open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.thorough
def test_a_ban_or_a_deletion_needs_only_an_id(load, load_people):
    load_people(*({"id": one, "bio": "Hello"} for one in "abcd"))
    load("profiles", "id,status\na,banned\nb,deleted\ne,deleted\n")
    load("profiles", "id,status,email,birth_date\nc,deleted,gone-3,\nd,banned,,2024-01-01\n")
    people = stored("status", "bio")
    assert people.pop("a") == people.pop("d") == ["banned", "Hello"]
    assert list(people.values()) == [["deleted", ""]] * 3


@pytest.mark.thorough
def test_someone_whom_a_file_banned_can_be_deleted_by_one_and_stays_barred(load, load_people):
    load_people(
        *({"id": one, "email": f"{one}@example.com", "status": "banned" if one == "b" else ""} for one in "abc")
    )
    keys = dict(Profile.objects.values_list("external_id", "pk"))
    load("profiles", "id,status\na,banned\n")
    sanctions.ban(keys["c"], by=None, reason="Spam")
    assert "1 skipped: the member is banned 2 deleted" in load(
        "profiles", "id,status\na,deleted\nb,deleted\nc,deleted\n"
    )
    assert Profile.objects.get(pk=keys["c"]).status == "banned"
    assert identities.is_barred([keys["a"]])
    assert identities.is_barred([keys["b"]])


@pytest.mark.thorough
def test_ids_from_a_decimal_column_name_the_same_people(load, load_people):
    load_people({"id": "101"}, {"id": "102"})
    assert "1 unchanged" in load_people({"id": "101.0000000000"})
    load("profiles", "id,status,birth_date\n102.0,banned,unknown\n")
    assert stored("status") == {"101": ["active"], "102": ["banned"]}


def test_a_no_break_space_in_a_name_is_a_space(load_people):
    load_people({"id": "a", "name": "Ana\u00a0Maria"})
    assert stored("name") == {"a": ["Ana Maria"]}


@pytest.mark.thorough
def test_a_file_updates_only_the_columns_that_it_has(load, load_people, run):
    load_people({"id": "a", "max_age": "40"})
    before = Profile.objects.values().get()
    assert "1 updated" in load("profiles", "id,bio,min_age\na,Hello,30\n")
    changed = {name for name, value in Profile.objects.values().get().items() if value != before[name]}
    assert changed == {"bio", "min_age", "fingerprint"}
    with pytest.raises(CommandError):
        load("profiles", "id,min_age\na,41\nz,20\n")
    assert '"41" is more than max_age' in run.output
    assert "a new one needs name" in run.output
    with pytest.raises(CommandError, match="No column named name"):
        load("profiles", "id,state\na,banned\n")


def test_gaps_of_an_old_service(load_people):
    gaps = {"id": "a", "min_age": "", "max_age": "NULL", "max_distance_km": "", "timezone": "NULL", "status": "single"}
    odd = {"id": "b", "seeks": "both", "max_distance_km": "80.47", "password_hash": "$P$Baaaaaaaa"}
    said = load_people(gaps, odd, options=["--map=status:Single=active", "--default=country=DE"])
    assert "hash is unknown: 1." in said
    oldest = Profile().max_age
    assert stored("seeks", "min_age", "max_age", "max_distance_km", "timezone", "country", "password_hash") == {
        "a": [3, 18, oldest, 50, "UTC", "DE", ""],
        "b": [3, 18, 99, 80, "UTC", "DE", ""],
    }


@pytest.mark.thorough
def test_ids_that_pandas_made_floats_name_the_same_people(load, load_people):
    load_people({"id": "101"}, {"id": "102"}, {"id": "x"})
    Profile.objects.filter(external_id="x").update(external_id="7.0")
    assert "3 unchanged" in load_people({"id": "101.0"}, {"id": "102.0"}, {"id": "7.0"})
    load("decisions", "profile_id,candidate_id,decision\n101.0,102.0,t\n102.0,7.0,false\n")
    assert sorted(Decision.objects.values_list("verdict", flat=True)) == [Verdict.PASS, Verdict.LIKE]
    with pytest.raises(CommandError, match="No row is valid"):
        load_people({"id": "9007199254740992.0"}, {"id": "1.2345678901234568e+17"})


@pytest.mark.thorough
def test_prompts_and_the_join_date_come_and_go(load_people, run):
    prompts = [{"question": "Sunday?", "answer": 'A "long" walk\\'}]
    load_people({"id": "a", "prompts": json.dumps(prompts), "date_joined": "2020-05-01 10:00"}, {"id": "b"})
    a, b = (Profile.objects.get(external_id=one) for one in "ab")
    assert (a.prompts, a.created_at) == (prompts, datetime(2020, 5, 1, 10, tzinfo=UTC))
    assert b.created_at > a.created_at
    assert json.loads(exported(run, "profiles")[0]["prompts"]) == prompts
    assert "2 unchanged" in run("load_profiles", "out.csv")
    assert "1 unchanged" in load_people({"id": "b", "joined_at": ""})
    with pytest.raises(CommandError, match="No row is valid"):
        load_people({"id": "c", "prompts": "Sunday"}, {"id": "d", "prompts": "[1]"})


@pytest.mark.thorough
def test_notes_messages_and_blocks_come_and_go(load, run, keys, monkeypatch):
    monkeypatch.setattr(exports, "PAGE_ROWS", 2)
    assert exported(run, "messages") == []
    load("decisions", "profile_id,candidate_id,decision,note,at\na,b,like,Hi!,2025-01-01\nb,a,like,,2025-01-02\n")
    texts = "a,b,=1,2025-01-03,yes\nb,a,'=2,2025-01-04,no\nb,a,Oops,2025-01-05,no\n"
    load("messages", f"sender_id,recipient_id,text,at,read\n{texts}")
    Message.objects.filter(text="Oops").update(retracted_at=datetime.now(UTC))
    load("blocks", "profile_id,blocked_id\nc,d\nc,e\nd,f\n")
    assert [row["note"] for row in exported(run, "decisions")] == ["Hi!", ""]
    said = [(row["recipient_id"], row["text"], row["read"]) for row in exported(run, "messages")]
    assert said == [("b", "Hi!", "yes"), ("b", "'=1", "yes"), ("a", "''=2", "no")]
    assert "3 already known" in run("load_messages", "out.csv")
    assert [row["profile_id"] + row["blocked_id"] for row in exported(run, "blocks")] == ["cd", "ce", "df"]
    assert "3 already known" in run("load_blocks", "out.csv")


def test_an_exported_message_loses_its_guard_on_loading(load, keys):
    load("matches", "profile_id,other_id\na,b\n")
    load("messages", "sender_id,recipient_id,text,at,recipient_number\na,b,'=1,2025-01-03,2\n")
    assert Message.objects.get().text == "=1"


def test_photos_are_listed_by_their_names_in_storage(load, run, keys):
    for colour in ("red", "blue"):
        Image.new("RGB", (600, 600), colour).save(f"{colour}.jpg")
    load("photos", "profile_id,file,position\na,red.jpg,2\na,blue.jpg,1\n")
    rows = exported(run, "photos")
    assert [(row["profile_id"], row["position"]) for row in rows] == [("a", "0"), ("a", "1")]
    with default_storage.open(rows[0]["file"]) as file:
        assert Image.open(file).getpixel((0, 0))[2] > 200


@pytest.mark.postgres
def test_the_manuals_command_for_postgresql(transactional_db, run):
    bio = 'Line one\n"Carpe diem" ¯\\_(ツ)_/¯ \\n'
    with connection.cursor() as cursor:
        cursor.execute(
            """CREATE TABLE people AS SELECT id, 'Zoë' AS name, 'f' AS gender, DATE '1994-03-09' AS birth_date,
            48.137 AS latitude, 11.575 AS longitude, ARRAY['man'] AS seeks, NULL AS min_age, 40 AS max_age,
            80.47 AS max_distance_km, bio FROM unnest(%s::text[]) WITH ORDINALITY t(bio, id)""",
            [[bio, None, "NULL"]],
        )
    export, loading = re.search(r"^(psql .*)\ncmb (.*)", MANUAL.read_text(), re.MULTILINE).groups()
    address = "postgresql://{USER}@{HOST}:{PORT}/{NAME}".format(**connection.settings_dict)
    try:
        programs = find_program("postgres").resolve().parent
        subprocess.run(
            export, shell=True, check=True, env=os.environ | {"OLD_DATABASE": address, "PATH": str(programs)}
        )
    finally:
        connection.cursor().execute("DROP TABLE people")
    run(*loading.split())
    assert stored("bio") == {"1": [bio], "2": [""], "3": ["NULL"]}
