import csv
import gzip

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from django.contrib.auth.hashers import make_password
from django.core.management import CommandError

from matching.decisions.models import Decision, Match
from matching.files import exports
from matching.people.models import Profile

KINDS = ("profiles", "decisions", "matches")
HOSTILE = {"id": "-007", "name": '=HYPERLINK("x")', "bio": '@one,\n"two";\t三', "country": "NA", "seeks": "all"}


@pytest.fixture
def service(load, load_people, monkeypatch):
    monkeypatch.setattr(exports, "PAGE_ROWS", 2)
    account = {"email": "b@example.com", "password_hash": make_password("x"), "last_active": "2025-01-01 01:02:03.25"}
    load_people(
        HOSTILE, {"id": "b", "status": "paused"} | account, {"id": "c", "status": "banned"}, options=["--null", ""]
    )
    load("decisions", "profile_id,candidate_id,decision\n-007,b,like\nb,-007,like\nb,c,pass\nc,b,seen\n")


def everything():
    fields = [field.name for field in Profile._meta.fields if field.name not in ("id", "public_id", "created_at")]
    return (
        set(Profile.objects.values_list(*fields)),
        set(Decision.objects.values_list("viewer__external_id", "candidate__external_id", "verdict", "at")),
        set(Match.objects.values_list("low__external_id", "high__external_id", "created_at", "ended_at")),
    )


@pytest.mark.thorough
@pytest.mark.parametrize("suffix", ["csv", "tsv.gz", "parquet"])
def test_what_is_exported_loads_into_an_equal_service(suffix, service, run):
    before = everything()
    run("export_profiles", f"profiles.{suffix}", "--password-hashes")
    run("export_decisions", f"decisions.{suffix}")
    assert run("export_matches", f"matches.{suffix}") == "Wrote 1 row."
    Decision.objects.all().delete()
    Profile.objects.all().delete()
    for kind in KINDS:
        run(f"load_{kind}", f"{kind}.{suffix}")
    assert everything() == before


def test_a_csv_export_is_private_and_safe_in_a_spreadsheet(service, run, tmp_path):
    run("export_profiles", "out.csv.gz")
    with gzip.open(tmp_path / "out.csv.gz", "rt", encoding="utf-8") as file:
        first = next(csv.DictReader(file))
    assert (first["name"], first["bio"]) == ("'" + HOSTILE["name"], "'" + HOSTILE["bio"])
    assert float(first["longitude"]) < 0
    assert "password_hash" not in first
    assert (tmp_path / "out.csv.gz").stat().st_mode & 0o077 == 0


def test_exports_carry_32_bit_numbers_and_leave_out_deleted_members(service, run):
    Profile.objects.filter(external_id="-007").update(status="deleted")
    for kind in KINDS:
        run(f"export_{kind}", f"{kind}.parquet")
    tables = {kind: pq.read_table(f"{kind}.parquet") for kind in KINDS}
    assert [len(table) for table in tables.values()] == [2, 2, 0]
    assert tables["decisions"].schema.field("candidate_number").type == pa.int32()
    for row in tables["decisions"].to_pylist():
        assert Profile.objects.get(pk=row["profile_number"]).external_id == row["profile_id"]


def test_standard_output_holds_only_the_file(service, run, capsysbinary):
    run("export_matches", "-")
    assert len(capsysbinary.readouterr().out.splitlines()) == 2


def test_a_failed_export_leaves_the_old_file(run, tmp_path, monkeypatch):
    (tmp_path / "out.csv").write_text("old")
    monkeypatch.setattr(exports, "matches", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        run("export_matches", "out.csv")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.csv", "old")]


@pytest.mark.parametrize(("target", "message"), [("no/out.csv", "No such file"), ("out.xlsx", "--format")])
def test_a_bad_target_is_named(target, message, run):
    with pytest.raises(CommandError, match=message):
        run("export_matches", target)
