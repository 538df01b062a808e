import pytest

from tests.people import person

pytestmark = pytest.mark.usefixtures("town")


@pytest.mark.parametrize(
    ("body", "codes"),
    [
        ({"name": "", "bio": "x" * 2001}, {"name": ["blank"], "bio": ["max_length"]}),
        ({"name": None, "gender": "other"}, {"name": ["null"], "gender": ["invalid_choice"]}),
        ({"min_age": 17, "max_age": 121}, {"min_age": ["min_value"], "max_age": ["max_value"]}),
        ({"min_age": 40, "max_age": 30}, {"min_age": ["max_value"]}),
        ({"seeks": []}, {"seeks": ["min_length"]}),
        ({"seeks": "man"}, {"seeks": ["invalid"]}),
        ({"latitude": 1}, {"longitude": ["required"]}),
        ({"timezone": "Mars", "country": "UK"}, {"timezone": ["invalid_choice"], "country": ["invalid_choice"]}),
        ({"prompts": [{"question": "Why?"}]}, {"prompts.0.answer": ["required"]}),
        ({"nmae": "Ada"}, {"nmae": ["unknown_field"]}),
        ({"attributes": {"wings": 2}}, {"attributes.wings": ["unknown_field"]}),
        ({"dealbreakers": {"wings": {}}}, {"dealbreakers.wings": ["unknown_field"]}),
        ({"birth_date": "1900-01-01"}, {"birth_date": ["read_only"]}),
    ],
)
def test_each_message_has_a_code(body, codes):
    error = person().request("patch", "me/", body).json()["error"]
    assert error["field_codes"] == codes
    assert {name: list(map(type, texts)) for name, texts in error["fields"].items()} == {name: [str] for name in codes}


def test_so_do_those_about_a_query_or_one_swipe():
    member = person()
    assert member.request("get", "feed/?age=30").json()["error"]["field_codes"] == {"age": ["unknown_field"]}
    (outcome,) = member.request("post", "swipes/", {"swipes": [{"decision": "like"}]}).json()["outcomes"]
    assert outcome["error"]["field_codes"] == {"profile": ["required"]}
