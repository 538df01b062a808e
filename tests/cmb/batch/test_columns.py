import csv
import io
from datetime import UTC, date, datetime

import pytest

from cmb.batch.columns import Choice, ChoiceSet, Date, Integer, Number, Text, Timestamp, Vector
from cmb.batch.options import ReadOptions
from cmb.batch.reader import read_batch

GENDERS = {"woman": ["f", "female"], "man": ["m"], "nonbinary": []}


def read(column, cells, **options):
    """The value of each cell, or the cause for which it is refused."""
    file = io.StringIO()
    csv.writer(file, delimiter=";").writerows([("n", column.name), *enumerate(cells)])
    with read_batch(io.BytesIO(file.getvalue().encode()), [Integer("n"), column], ReadOptions(**options)) as batch:
        values = {row["n"]: row[column.name] for row in batch.preview(len(cells))}
        causes = iter(batch.problems(len(cells)))
        return [values[n] if n in values else f"! {next(causes).cause}" for n in range(len(cells))]


def check(column, expected, **options):
    assert dict(zip(expected, read(column, list(expected), **options), strict=True)) == expected


def test_text():
    check(
        Text("id", max_length=5),
        {
            "007": "007",
            "1e3": "1e3",
            "NA": "NA",
            " a\u00a0": "a",
            "Zoe\u0308": "Zo\u00eb",
            "ééééé": "ééééé",
            "a\nb": "a\nb",
            "'=1": "=1",
            "'tis": "'tis",
            "": "! is empty",
            "abcdef": "! is longer than 5 characters",
            "a\0": "! holds a control character",
            "\x1b[0m": "! holds a control character",
        },
    )


def test_text_with_a_pattern():
    check(Text("code", pattern="[A-Z]{2}", expected="a code"), {"FR": "FR", "FRA": "! is not a code"})


def test_numbers():
    check(
        Number("x", minimum=-90, maximum=90),
        {
            "1.234": 1.234,
            "4.05e+01": 40.5,
            "\u221274.5": -74.5,
            "+3": 3,
            "91": "! is more than 90",
            "-91": "! is less than -90",
            "NaN": "! is not a number",
            "inf": "! is not a number",
            "#N/A": "! is not a number",
            "25 km": "! is not a number",
            "(3)": "! is not a number",
        },
    )


UNCLEAR = "! could be read in two ways: pass --decimal point or --decimal comma"


def test_a_comma_is_decimal_only_where_the_file_or_an_option_proves_it():
    check(Number("x"), {"1,234": UNCLEAR, "2.5": 2.5})
    check(Number("x"), {"1,234": 1.234, "40,76378": 40.76378, "1.234": UNCLEAR})
    check(Number("x"), {"1,234": 1234, "1,234,567.5": 1234567.5, "1.234": 1.234}, decimal="point")
    check(Number("x"), {"1,234": 1.234, "1.234": 1234, "1.234,5": 1234.5}, decimal="comma")


def test_integers():
    check(
        Integer("x"),
        {"12": 12, "12.0": 12, "1.000": UNCLEAR, "1.5": "! is not a whole number", "1e30": "! is too large"},
    )


def test_words_for_nothing_count_only_in_optional_columns():
    check(Number("x", required=False), {"": None, "NULL": None, "NaN": None, "\\N": None, "x": "! is not a number"})
    check(Text("country", required=False), {"NA": "NA", "\\N": None}, null=[""])
    check(
        Text("country", required=False, pattern="[A-Z]{2}"),
        {"NA": "NA", "NULL": None, "x": "! is not valid"},
        null=[""],
    )


def test_date_spellings():
    spellings = ["1996-01-31", "1996/1/31", "19960131", "31.01.1996", "1/31/1996", "31 Jan 1996", "31-JAN-1996"]
    spellings += ["January 31st, 1996", "1996-01-31 00:00:00", "1996-01-31T23:07:00-05:00", "1/31/1996 0:00"]
    assert read(Date("day"), spellings) == [date(1996, 1, 31)] * len(spellings)


def test_dates_that_are_refused():
    impossible = "! is not a date such as 1996-01-31"
    check(
        Date("day"),
        {
            "1996-02-30": impossible,
            "0001-01-01": impossible,
            "1996-01-311": impossible,
            "infinity": impossible,
            "31-01-96": "! needs a year of four digits",
            "31 Jan 96": "! needs a year of four digits",
            "35095": "! looks like a spreadsheet's day number: format the column as dates and save again",
        },
    )


@pytest.mark.thorough
def test_day_and_month_are_never_guessed():
    either = "! could be day first or month first: pass --date-order dmy or --date-order mdy"
    check(Date("day"), {"01/02/1990": either, "02/02/1990": date(1990, 2, 2)})
    check(Date("day"), {"01/02/1990": date(1990, 2, 1), "13/02/1990": date(1990, 2, 13)})
    check(Date("day"), {"01/02/1990": date(1990, 1, 2), "02/13/1990": date(1990, 2, 13)})
    check(Date("day"), {"01/02/1990": either, "13/02/1990": date(1990, 2, 13), "02/13/1990": date(1990, 2, 13)})
    check(
        Date("day"),
        {"01/02/1990": date(1990, 1, 2), "13/02/1990": "! is not a date such as 1996-01-31"},
        date_order="mdy",
    )


def test_time_spellings():
    spellings = ["2026-01-31T15:04:00Z", "2026-01-31T15:04Z", "2026-01-31 15:04", "2026-01-31 17:04:00.000+02:00"]
    spellings += ["2026-01-31 10:04:00 -0500", "2026-01-31 15:04:00 UTC", "1/31/2026 3:04 PM", "31.01.2026 15:04:00"]
    spellings += ["31 Jan 2026 15:04", "1769871840", "1769871840000"]
    assert read(Timestamp("at"), spellings) == [datetime(2026, 1, 31, 15, 4, tzinfo=UTC)] * len(spellings)


def test_times_without_an_offset_are_in_the_named_zone():
    check(
        Timestamp("at"),
        {
            "2026-07-01 12:00": datetime(2026, 7, 1, 16, tzinfo=UTC),
            "2026-01-01": datetime(2026, 1, 1, 5, tzinfo=UTC),
            "2026-07-01 12:00Z": datetime(2026, 7, 1, 12, tzinfo=UTC),
            "2026-07-01 12:00 CST": "! is not a time such as 2026-01-31T12:00:00Z",
        },
        timezone="America/New_York",
    )


def test_choices():
    check(
        Choice("gender", choices=GENDERS),
        {"F": "woman", "Woman": "woman", "Non-Binary": "nonbinary", "wo": "! is not one of woman, man, nonbinary"},
    )


def test_sets_of_choices():
    refused = "! is not one or more of woman, man, nonbinary, joined by |"
    check(
        ChoiceSet("seeks", choices=GENDERS, everything=["everyone"]),
        {
            "woman|man": ["man", "woman"],
            "F, M, f": ["man", "woman"],
            '["man"]': ["man"],
            "Everyone": ["man", "nonbinary", "woman"],
            "man|robot": refused,
            "[]": refused,
        },
    )


@pytest.mark.thorough
@pytest.mark.parametrize("bad", ["[1, NaN]", "[1, null]", "[1e99]", "[1, x]", "[]", "1 2", "[1, 2, 3, 4]"])
def test_vectors(bad):
    good, refused = read(Vector("features", max_length=3), ["[0.5, -1e1]", bad])
    assert good == [0.5, -10]
    assert refused.startswith("!")
