import pytest

from cmb.sql import Statement

echo = Statement("SELECT value FROM TEXTS(:texts)")


@pytest.mark.django_db
@pytest.mark.parametrize(
    "texts", [[], ["", " a ", "NULL", "b,c", "{d}", "it's", "é😀\u2028"], ['"', "\\", "line\nbreak", "\t", "\x01"]]
)
def test_a_list_of_texts_arrives_unchanged(texts):
    assert [value for (value,) in echo.rows(texts=texts)] == texts
