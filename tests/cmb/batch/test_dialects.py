"""Files as databases, Spark, pandas and spreadsheets write them."""

import bz2
import csv
import io
import json
import lzma
import random
import sqlite3
import zipfile
from compression import zstd
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from django.db import connection

from cmb.batch import text
from cmb.batch.columns import Choice, Date, Integer, Number, Text, Vector
from cmb.batch.options import ReadOptions
from cmb.batch.problems import Advice, BadFile, advice_in, reword
from cmb.batch.reader import read_batch

BIO = Text("bio", required=False, max_length=1000, verbatim=True)


def read(source, column=BIO, **options):
    """The column's values, and the causes of the problems."""
    if isinstance(source, str | bytes):
        source = io.BytesIO(source.encode() if isinstance(source, str) else source)
    with read_batch(source, [Text("id"), column], ReadOptions(**options)) as batch:
        return [row[column.name] for row in batch.preview(1000)] + [one.cause for one in batch.problems(1000)]


def parquet(**columns):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file)
    return file.getvalue()


def random_texts(seed):
    chance = random.Random(seed)
    pieces = [*'\\\\""\',;|\t\n nNtr0=é😀\u2028', "\\N", "\\n", "NULL", '""', "\\\n"]
    texts = ("".join(chance.choices(pieces, k=chance.randint(1, 8))).strip() for _ in range(300))
    # On its own, each of these also stands for no value.
    return [one for one in texts if one not in ("", "\\N", "NULL")] + [None]


def by_csv_module(table, folder):
    file = io.StringIO()
    csv.writer(file).writerows([table.column_names, *(row.values() for row in table.to_pylist())])
    return file.getvalue()


def by_arrow(table, folder):
    pyarrow.csv.write_csv(table, folder / "file")
    return folder / "file"


def by_duckdb(how):
    def write(table, folder):
        with duckdb.connect() as database:
            database.register("people", table)
            database.execute(f"COPY people TO '{folder / 'file'}' ({how})")
        return folder / "file"

    return write


def by_sqlite(table, folder):
    database = sqlite3.connect(":memory:")
    query = "SELECT json_object('id', :id, 'bio', :bio)"
    lines = [database.execute(query, row).fetchone()[0] for row in table.to_pylist()]
    database.close()
    return "\n".join(lines)


WRITERS = {
    "csv": by_csv_module,
    "Arrow": by_arrow,
    "DuckDB CSV": by_duckdb("FORMAT csv"),
    "DuckDB TSV": by_duckdb("FORMAT csv, DELIMITER '\t'"),
    "DuckDB JSON": by_duckdb("FORMAT json"),
    "DuckDB Parquet": by_duckdb("FORMAT parquet"),
    "SQLite JSON": by_sqlite,
}


@pytest.mark.thorough
@pytest.mark.parametrize("writer", WRITERS)
def test_random_text_is_read_as_it_was_written(writer, tmp_path):
    texts = random_texts(writer)
    table = pa.table({"id": range(len(texts)), "bio": texts})
    assert read(WRITERS[writer](table, tmp_path), dialect="csv") == texts


@pytest.mark.postgres
@pytest.mark.parametrize("how", ["FORMAT text", "FORMAT text, DELIMITER '|'", "FORMAT csv"])
def test_random_text_is_read_as_postgresql_wrote_it(how, db, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 500)
    texts = random_texts(how)
    query = f"COPY (SELECT id, bio FROM unnest(%s::text[]) WITH ORDINALITY t(bio, id)) TO STDOUT ({how}, HEADER)"
    with connection.cursor() as cursor, cursor.cursor.copy(query, [texts]) as copy:
        assert read(b"".join(copy), dialect="postgres") == texts


ESCAPED = {
    "COPY": ("postgres", "id\tbio\n1\ta\\nb \\\\n\n2\t\\N\n3\t\\\\N\n", ["a\nb \\n", None, "\\N"]),
    "COPY with quotes": ("postgres", 'id\tbio\n1\t"Carpe diem, you"\n', ['"Carpe diem, you"']),
    "COPY with an open quote": ("postgres", 'id\tbio\n1\t"a\n2\tb"\n', ['"a', 'b"']),
    "COPY with bars": ("postgres", "id|bio\n1|a\\nb\n", ["a\nb"]),
    "mysql -B": ("mysql", "id\tbio\n1\ta\r\\nb\\tc\n2\tNULL\n", ["a\r\nb\tc", None]),
    "OUTFILE with tabs": ("mysql", "id\tbio\n1\ta\\\nb\\\tc\\\\\n2\t\\N\n", ["a\nb\tc\\", None]),
    "OUTFILE": ("mysql", 'id,bio\n1,"a\\\nb"\n2,\\N\n3,"5\'9\\" \\\\n"\n', ["a\nb", None, "5'9\" \\n"]),
    "Spark": ("spark", 'id,bio\n1,"6\'2\\" tall\n\\"\\\\"\n2,a\\\\b\n3,""\n', ['6\'2" tall\n"\\', "a\\\\b", None]),
    "Spark without quotes inside": ("spark", 'id,bio\n1,"a, \\\\"\n', ["a, \\"]),
}


@pytest.mark.thorough
@pytest.mark.parametrize("name", ESCAPED)
def test_an_escaped_file_needs_its_dialect(name):
    dialect, content, expected = ESCAPED[name]
    assert read(content, dialect=dialect) == expected
    with pytest.raises(BadFile, match="--dialect"):
        read(content)


@pytest.mark.parametrize(
    ("content", "bio"),
    [
        ("id\tbio\n1\t¯\\_(ツ)_/¯ \\n\n", "¯\\_(ツ)_/¯ \\n"),
        ('id\tbio\r\n1\t"Cook, reader"\r\n', "Cook, reader"),
        ('id\tbio\n"1"\t"a\\\\b"\n', "a\\\\b"),
        ('id,bio\n"1","NA"\n', "NA"),
        ('id,bio\n1,"a\\n, ""b\\"""\n', 'a\\n, "b\\"'),
    ],
)
def test_an_ordinary_file_needs_none(content, bio):
    assert read(content) == [bio]


def test_a_word_that_may_mean_no_value_is_never_guessed():
    content = "id,bio\n1,NULL\n2,NA\n3,none\n"
    assert read(content) == ["none", *[f"could be text or no value: {Advice.NULL}"] * 2]
    assert read(content, null=["NULL"]) == [None, "NA", "none"]
    assert read(content, null=[""]) == ["NULL", "NA", "none"]
    assert read(content, Text("bio", required=False, is_free=False)) == [None] * 3


def test_a_quoted_first_cell_does_not_make_null_a_text():
    content = 'bio,id\n"Cook, reader",1\nNULL,2\n'
    assert read(content) == ["Cook, reader", f"could be text or no value: {Advice.NULL}"]


def test_another_word_for_no_value_adds_to_mysqls():
    content = "id\tbio\n1\tNULL\n2\tNA\n"
    assert read(content, dialect="mysql", null=["NA"]) == [None, None]
    assert read(content, dialect="mysql", null=[""]) == ["NULL", "NA"]


def test_a_default_also_stands_in_for_a_word_that_means_no_value():
    content = "id,x\n1,NULL\n2,\n3,none\n"
    assert read(content, Integer("x", required=False), default={"x": "7"}) == [7] * 3
    choice = Choice("x", required=False, choices={"none": (), "some": ()})
    assert read(content, choice, default={"x": "some"}) == ["some", "some", "none"]


def test_parquet_text_that_is_not_marked_as_such():
    assert read(parquet(id=[1], bio=["Zoë's \\".encode()])) == ["Zoë's \\"]


def test_columns_can_be_ignored_filled_and_translated():
    assert read("id,bio\n1,Single\n2,\n3,x\n", map={"bio": {"single": "a", "x": ""}}, default={"bio": "b"}) == [*"abb"]
    assert read("id,bio\n1,a\n", ignore=["Bio"], default={"bio": "b"}) == ["b"]
    assert read("_id,id,bio\n1,2,a\n", ignore=["_id"]) == ["a"]
    with pytest.raises(BadFile, match='no column "boi"'):
        read("id,bio\n1,a\n", ignore=["boi"])


def test_mongodb_wrappers():
    oid = "65a1b2c3d4e5f60718293a4c"
    assert read(f"id,key\n1,ObjectId({oid})\n", Text("key")) == [oid]
    keys = [{"$oid": oid}, {"$numberLong": "7"}]
    assert read("\n".join(json.dumps({"id": 1, "key": key}) for key in keys), Text("key")) == [oid, "7"]
    days = ["1966-11-25T00:00:00Z", {"$numberLong": "-97891200000"}, -97891200000]
    lines = "\n".join(json.dumps({"id": 1, "day": {"$date": day}}) for day in days)
    assert read(lines, Date("day")) == [date(1966, 11, 25)] * 3


def test_a_birthday_that_was_stored_as_midnight_keeps_its_day():
    midnight, day = datetime(1994, 3, 9, tzinfo=ZoneInfo("Europe/Berlin")), date(1994, 3, 9)
    assert read(parquet(id=[1], day=[midnight]), Date("day")) == [day]
    spellings = ["1994-03-08T23:00:00Z", "1994-03-08 23:00:00", "1994-03-08 18:00:00-05", "763167600000"]
    content = "id,day\n" + "".join(f"1,{one}\n" for one in spellings)
    assert [advice_in(cause) for cause in read(content, Date("day"))] == [[Advice.TIMEZONE]] * 4
    assert read(content, Date("day"), timezone="Europe/Berlin") == [day] * 4
    in_utc = parquet(id=[1], day=[datetime(1994, 3, 9, tzinfo=UTC)])
    assert read(in_utc, Date("day"), timezone="America/New_York") == [day]


def test_the_midnight_of_a_neighbouring_zone_is_not_taken_for_the_day_before():
    content = "id,day\n1,1994-03-09 12:00:00\n2,1994-03-08T22:00:00Z\n"
    noon, cause = read(content, Date("day"), timezone="Europe/Berlin")
    assert noon == date(1994, 3, 9)
    assert "near midnight in Europe/Berlin" in cause
    assert read(content, Date("day"), timezone="UTC") == [noon, date(1994, 3, 8)]


def test_days_as_epoch_numbers():
    days = [date(1994, 3, 9), date(1970, 1, 13), date(1970, 1, 1)]
    assert read("id,day\n1,763171200000\n2,1036800000\n3,0\n", Date("day")) == days
    assert read("id,day\n1,763171200\n2,1036800\n3,0\n", Date("day")) == days
    assert read("id,day\n1,1036800000\n", Date("day")) == ["is not a date such as 1996-01-31"]


def test_numbers_with_one_reading():
    assert read("id;x\n1;48,137\n2;11.575\n", Number("x", is_small=True)) == [48.137, 11.575]
    assert read("id,x\n1,80.47\n", Integer("x", rounds=True)) == [80]
    fifty_miles, cause = read("id,x\n1,80.467\n2,1.000\n", Integer("x", rounds=True, maximum=20_000))
    assert (fifty_miles, advice_in(cause)) == (80, [Advice.DECIMAL])


def test_vectors_of_spark_numpy_and_postgresql():
    dense = {"type": 1, "size": None, "indices": None, "values": [0.0, 2.0, 0.5]}
    sparse = {"type": 0, "size": 3, "indices": [1, 2], "values": [2.0, 0.5]}
    assert read(parquet(id=[1, 2], v=[dense, sparse]), Vector("v")) == [[0, 2, 0.5]] * 2
    assert read(json.dumps({"id": 1, "v": sparse}), Vector("v")) == [[0, 2, 0.5]]
    printed = f'id,v\n1,"{np.arange(40) / 4}"\n2,{np.arange(4)}\n3,"{{1,2}}"\n4,{np.zeros(2000)}\n'
    *vectors, cause = read(printed, Vector("v"))
    assert vectors == [[n / 4 for n in range(40)], [0, 1, 2, 3], [1, 2]]
    assert "NumPy shortened" in cause


@pytest.mark.parametrize("library", [bz2, lzma, zstd])
def test_compressed_text(library):
    assert read(library.compress(b"id,bio\n1,a\n")) == ["a"]


@pytest.mark.parametrize("start", ["--\n-- PostgreSQL database dump\n", "/* x */\nINSERT INTO a VALUES (1);", "PGDMP"])
def test_an_sql_dump_is_called_one(start):
    with pytest.raises(BadFile, match="an SQL dump"):
        read(start)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("log", "name"), [("_delta_log/0.json", "Delta"), ("metadata/v1.metadata.json", "Iceberg"), (".hoodie/x", "Hudi")]
)
def test_a_table_with_a_log_is_refused_from_above_and_within(log, name, tmp_path):
    part = tmp_path / "table/data/day=1/part.parquet"
    for file in (tmp_path / "table" / log, part):
        file.parent.mkdir(parents=True)
        file.write_bytes(parquet(id=[1], bio=["deleted"]))
    for source in (part, *part.parents[:4]):
        with pytest.raises(BadFile, match=name):
            read(source)


def workbook(*sheets):
    """Each sheet maps places to text or numbers."""
    relation = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    file, numbers = io.BytesIO(), range(len(sheets))
    with zipfile.ZipFile(file, "w") as archive:
        link = f'<Relationship Id="r" Type="{relation}/officeDocument" Target="xl/workbook.xml"/>'
        archive.writestr("_rels/.rels", f"<Relationships>{link}</Relationships>")
        names = "".join(f'<sheet name="S{n}" sheetId="{n + 1}" r:id="r{n}"/>' for n in numbers)
        archive.writestr("xl/workbook.xml", f'<workbook xmlns:r="{relation}"><sheets>{names}</sheets></workbook>')
        links = (f'<Relationship Id="r{n}" Type="{relation}/worksheet" Target="worksheets/{n}.xml"/>' for n in numbers)
        archive.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{''.join(links)}</Relationships>")
        for n, sheet in enumerate(sheets):
            cells = "".join(
                f'<c r="{at}" t="{"str" if isinstance(one, str) else "n"}"><v>{one}</v></c>'
                for at, one in sheet.items()
            )
            archive.writestr(
                f"xl/worksheets/{n}.xml", f"<worksheet><sheetData><row>{cells}</row></sheetData></worksheet>"
            )
    return file.getvalue()


def test_workbooks():
    people = {"C2": "People", "B3": "id", "C3": "bio", "B4": 1, "C4": "a\nb", "B5": 2, "C5": 7, "C6": "c"}
    with read_batch(io.BytesIO(workbook({"A1": "Notes"}, people)), [Text("id"), BIO]) as batch:
        assert batch.preview(9) == [{"id": "1", "bio": "a\nb"}, {"id": "2", "bio": "7"}]
        assert list(map(str, batch.problems(9))) == ["row 6, column id: is empty"]
    with pytest.raises(BadFile, match="both have the columns"):
        read(workbook(people, people))
    with pytest.raises(BadFile, match="over 10,000,000 cells"):
        read(workbook({"A1": "id", "ZZ20000": 1}))


def test_one_run_names_every_option_and_a_page_can_word_them():
    content = "key\tday\tx\tbio\né\t01/02/1990\t1,234\tNULL\nb\t01/02/1990\t1\ta\\nb\n".encode("cp1252")
    with (
        pytest.raises(BadFile) as refusal,
        read_batch(io.BytesIO(content), [Text("id"), Date("day"), Number("x"), BIO]),
    ):
        pass
    assert set(Advice) - set(advice_in(str(refusal.value))) == {Advice.TIMEZONE, Advice.HEADER}
    worded = reword(str(refusal.value), {Advice.DECIMAL: "choose a decimal mark"})
    assert "choose a decimal mark" in worded
    assert "--" not in worded
