import csv
import gzip
import io
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cmb.batch import text
from cmb.batch.columns import Number, Text, Vector
from cmb.batch.options import ReadOptions
from cmb.batch.problems import BadFile
from cmb.batch.reader import read_batch

COLUMNS = [Text("id"), Text("full_name", aliases=["name"]), Number("score")]
ROWS = [{"id": "007", "full_name": "Zoë", "score": 1.5}, {"id": "b", "full_name": "Al", "score": -2}]
CLEAN = "id,full_name,score\n007,Zoë,1.5\nb,Al,-2\n"


def read(source, columns=COLUMNS, nested="", **options):
    if isinstance(source, str):
        source = source.encode()
    if isinstance(source, bytes):
        source = io.BytesIO(source)
    with read_batch(source, columns, ReadOptions(**options), nested=nested) as batch:
        return batch.preview(10_000), [str(problem) for problem in batch.problems(10_000)]


def parquet(rows):
    file = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), file)
    return file.getvalue()


SAME_FILE = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "mixed line ends": "id,full_name,score\r\n007,Zoë,1.5\rb,Al,-2",
    "titles and empty rows": 'sep=,\n"People, 2026\n\n,,\nid,full_name,score\n\n007,Zoë,1.5\n  \nb,Al,-2\n,,\n\n',
    "semicolons and decimal commas": "id;full_name;score\n007;Zoë;1,5\nb;Al;-2\n",
    "tabs": CLEAN.replace(",", "\t"),
    "another header": "Score ,Extra,Full Name,ID,\n1.5,x,Zoë,007,\n-2,,Al,b,\n",
    "an alias": CLEAN.replace("full_name", "name"),
    "quotes after spaces": '"id", "full_name", "score"\n"007", "Zoë", "1.5"\nb, Al, -2\n',
    "gzip": gzip.compress(CLEAN.encode()),
    "JSON Lines": "\n\n".join(map(json.dumps, ROWS)),
    "gzipped JSON Lines": gzip.compress("\n".join(map(json.dumps, ROWS)).encode()),
    "Parquet": parquet(ROWS),
}


@pytest.mark.thorough
@pytest.mark.parametrize("name", SAME_FILE)
def test_a_file_reads_the_same_however_it_was_saved(name):
    assert read(SAME_FILE[name]) == (ROWS, [])


def test_options_say_what_the_file_cannot():
    assert read(CLEAN.encode("utf-16"), encoding="utf-16") == (ROWS, [])
    assert read("007;Zoë;1.5\nb;Al;-2", header=["id", "name", "score"]) == (ROWS, [])
    assert read(CLEAN.replace("score", "Points"), rename={"points": "score"}) == (ROWS, [])


REFUSED = {
    "The file is empty": " \n",
    "No column named score. .* --rename": "id,name\na,b\n",
    "--header": "a,b,1\n",
    "column id more than once": "id,ID,name,score\n",
    "is not utf-8 text.*--encoding cp1252": CLEAN.encode("cp1252"),
    "is not utf-8 text.*--encoding utf-16": CLEAN.encode("utf-16"),
    "Line 1 looks like a row, but is above the header on line 3": "\n".join(sorted(CLEAN.splitlines())),
    "Line 2 opens a quote": 'id,name,score\na,"Al,1\nb,Bo,2\nc,"Cy",3\n',
    "Line 3 opens a quote": 'id,name,score\na,Al,1\nb,"Bo,2\nc,Cy,3\n',
    "damaged or cut short: Compressed": gzip.compress(CLEAN.encode())[:-9],
    "damaged or cut short": parquet(ROWS)[:-20],
    "Excel workbook": b"PK\x03\x04",
    "one JSON array": json.dumps(ROWS, indent=1),
    "No line is a whole JSON object": json.dumps(ROWS[0], indent=1),
    "Line 2 is longer than": "id,name,score\n" + "x" * (text.BLOCK_CHARACTERS + text.LONGEST_LINE),
}


@pytest.mark.thorough
@pytest.mark.parametrize("message", REFUSED)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(message):
    with pytest.raises(BadFile, match=message):
        read(REFUSED[message])


@pytest.mark.parametrize("options", [{"encoding": "nope"}, {"timezone": "Mars/Base"}, {"rename": {"a": "nope"}}])
def test_bad_options_are_refused(options):
    with pytest.raises(BadFile, match="is not"):
        read(CLEAN, **options)


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(BadFile, match="No such file"):
        read(tmp_path / "nothing.csv")


def test_malformed_rows_are_reported_and_never_dropped():
    rows, problems = read('Title\n\nid,name,score\na,"two\nlines",1\nb,Bo\nc,Smith, Cy,3\nd,"Di" Day,4\ne,5\'6",5\n')
    assert [row["full_name"] for row in rows] == ["two\nlines", "5'6\""]
    assert problems == [
        "line 6: has 2 fields where the header has 3",
        "line 7: has 4 fields where the header has 3",
        "line 8: has a stray quote: put the whole value in quotes, and double those inside",
    ]


def test_json_lines_and_parquet_name_their_bad_rows():
    lines = '{"id": 7, "name": "Al", "score": 1}\n\n{"id": "b",\n[1]\n{"id": "c", "name": "Cy"}\n'
    assert read(lines) == (
        [{"id": "7", "full_name": "Al", "score": 1}],
        ["line 3: is not a JSON object", "line 4: is not a JSON object", "line 5, column score: is empty"],
    )
    assert read(parquet([ROWS[0], ROWS[1] | {"score": float("nan")}]))[1] == [
        'row 2, column score: "nan" is not a number'
    ]


@pytest.mark.thorough
@pytest.mark.parametrize("seed", range(3))
def test_values_and_line_numbers_hold_across_blocks(seed, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 150)
    chance = random.Random(seed)
    file = io.StringIO()
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["id", "name", "score"])
    rows, problems = [], []
    for n in range(200):
        name = chance.choices(["plain", 'a "b"', "a,b", "a\n\nb\nc", "a\u2028b"], [30, 1, 1, 3, 1])[0]
        file.write("\n" * (chance.random() < 0.1))
        if is_bad := chance.random() < 0.2:
            line = file.getvalue().count("\n") + 1
            problems.append(f'line {line}, column score: "x" is not a number')
        else:
            rows.append({"id": str(n), "full_name": name, "score": n})
        writer.writerow([n, name, "x" if is_bad else n])
    assert read(file.getvalue()) == (rows, problems)


def test_a_spark_folder(tmp_path):
    folder = tmp_path / "out [1]*"
    (folder / "full_name=Zo%C3%AB").mkdir(parents=True)
    (folder / "full_name=Zo%C3%AB/part-0.snappy.parquet").write_bytes(parquet([{"id": "007", "score": 1.5}]))
    (folder / "part-1.csv").write_text("score,id,full_name\n-2,b,Al\nx,c,Cy\n")
    (folder / "part-2.csv").touch()
    (folder / "_SUCCESS").write_text("{}")
    (folder / ".part-1.csv.crc").write_bytes(b"\xff")
    assert read(folder) == (ROWS, ['part-1.csv line 3, column score: "x" is not a number'])

    (folder / "_temporary").mkdir()
    with pytest.raises(BadFile, match="has not finished"):
        read(folder)


@pytest.mark.parametrize("save", [parquet, lambda rows: "\n".join(map(json.dumps, rows))])
def test_lists(save):
    vectors = [{"id": 1, "features": [0.5, 2.0]}, {"id": 2, "features": None}]
    assert read(save(vectors), [Text("id"), Vector("features")])[0] == [{"id": "1", "features": [0.5, 2]}]

    nested = [{"id": "a", "top": [{"name": "Al", "score": 1}, {"name": "Bo", "score": 2}]}, {"id": "b", "top": []}]
    rows, problems = read(save(nested), nested="top")
    assert sorted(tuple(row.values()) for row in rows) == [("a", "Al", 1), ("a", "Bo", 2)]
    assert problems == []


def test_repeats_are_dropped_and_conflicts_are_named():
    file = io.BytesIO(b"id,name,score\na,Al,1\nb,Bo,2\na,Al,1.0\nb,Bo,3\nc,Cy,4\n")
    with read_batch(file, COLUMNS) as batch:
        batch.unique("id")
        assert [row["id"] for row in batch.preview(9)] == ["a", "c"]
        assert batch.counts == {"skipped: repeated in the file": 1}
        assert [str(problem) for problem in batch.problems(9)] == [
            "line 3: has the same id as line 5, with different values",
            "line 5: has the same id as line 3, with different values",
        ]


@pytest.mark.parametrize(("start", "bad"), [("id,score,name", "a,1,Smith,Al"), (json.dumps(ROWS[0]), '{"id": "a",')])
def test_a_malformed_row_is_rejected_whole(start, bad, tmp_path):
    with read_batch(io.BytesIO(f"{start}\n{bad}".encode()), COLUMNS) as batch:
        batch.write_rejected(tmp_path / "rejected.csv")
        with pytest.raises(BadFile, match="Cannot write the rejected rows"):
            batch.write_rejected(tmp_path / "no" / "rejected.csv")
    (row,) = csv.DictReader((tmp_path / "rejected.csv").read_text().splitlines())
    assert (row["id"], row["rejected_at"], row["rejected_text"]) == ("", "line 2", bad)


def test_messages_escape_what_a_terminal_would_obey():
    assert read("id,name,score\na,\x1b[2J,1\n")[1] == [
        r'line 2, column full_name: "\u001b[2J" holds a control character'
    ]
