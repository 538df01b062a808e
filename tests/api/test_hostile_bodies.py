import json

import pytest

from benchmarks.api.calls import CALLS
from benchmarks.api.scene import Scene, invent, sign_in
from cmb.api.formats import DEEPEST_NESTING, LARGEST_BODY, MOST_VALUES
from tests.people import person

pytestmark = pytest.mark.usefixtures("town")

UPLOADS = ("POST me/photos/", "POST verification/selfie/")
BODILESS = ("POST auth/sign-out/", "POST verification/pose/")
WITH_BODY = [name for name in CALLS if name.startswith(("POST", "PUT", "PATCH")) and name not in BODILESS]
BODIES = [
    b'{"a": "' + b"x" * LARGEST_BODY + b'"}',
    b"[" * 100_000,
    b'{"a":' * 500 + b"1" + b"}" * 500,
    b'{"a": "\\u0000"}',
    b'{"\\u0000": 1}',
    b'{"a": "\0"}',
    b'{"a": "\\ud800"}',
    b'{"a": "\xff"}',
    b'{"a": NaN}',
    b'{"a": 1e999}',
    b"[]",
    b"null",
    b'"text"',
]
ALWAYS_REFUSED = ["a\0b", ["a\0b"], "x" * 30_000, [0] * (MOST_VALUES + 1), json.loads("[" * 100 + "]" * 100)]
# Some field or other may take each of these.
ODD = [None, True, -1, 10**400, 1e308, "", "NaN", "İ²\u202e😀", "9999-99-99", "0001-01-01", [], [None], [[]], {}, [{}]]


def assert_refused(response):
    assert 400 <= response.status_code < 500
    assert response.json()["error"]["code"] != "throttled"
    assert len(response.content) < 20_000


@pytest.fixture
def call(operation):
    member = invent()
    return CALLS[operation](Scene(member)), sign_in(member)


@pytest.fixture
def attempt(send, redis, undone, check_declared, operation, call):
    """Sends another body in the place of the good one."""
    good, token = call
    method, url, _, usual_type = good.request(operation)

    def attempt(body, content_type=usual_type):
        redis.delete("", *redis.keys("throttle:*"))
        with undone():
            response = send(method, url, body, content_type, token)
        check_declared(operation, response)
        return response

    return attempt


@pytest.mark.thorough
@pytest.mark.parametrize("operation", WITH_BODY)
def test_a_hostile_body_is_refused(attempt):
    for body in BODIES:
        assert_refused(attempt(body))
    for other_type in ("text/plain", "multipart/form-data", "application/x-www-form-urlencoded"):
        assert_refused(attempt(b"a=1", other_type))


@pytest.mark.parametrize("operation", [name for name in WITH_BODY if name not in UPLOADS])
def test_a_misspelt_field_is_named(attempt, call):
    assert list(attempt(json.dumps(call[0].body | {"maxAge": 30})).json()["error"]["fields"]) == ["maxAge"]


@pytest.mark.slow
@pytest.mark.parametrize("operation", [name for name in WITH_BODY if name not in UPLOADS])
def test_a_hostile_value_in_a_good_body(attempt, call, schema, operations, operation):
    shape = operations[operation]["requestBody"]["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
    for field in schema["components"]["schemas"][shape]["properties"]:
        for value in ALWAYS_REFUSED:
            response = attempt(json.dumps(call[0].body | {field: value}))
            if (field, value) == ("swipes", ["a\0b"]):  # An item fails alone.
                assert response.json()["outcomes"][0]["error"]["code"] == "invalid"
            else:
                assert_refused(response)
        for value in ODD:
            assert attempt(json.dumps(call[0].body | {field: value})).status_code < 500, (field, value)


@pytest.mark.thorough
@pytest.mark.parametrize("operation", [name for name in CALLS if name.startswith("GET") or "{" in name])
def test_hostile_addresses(send, operation):
    token, (method, path) = sign_in(invent()), operation.split()
    for text in ("%00", "%ff", "%C2%B2", "9" * 5000, "'%20OR%201=1"):
        url = "/api/v1/" + path.format(id=text, key=text, slug=text, profile=text, message=text)
        for name in ("limit", "cursor", "state", "grant"):
            assert send(method, f"{url}?{name}={text}", b"", "application/json", token).status_code < 500


def test_a_nul_is_named_by_its_field_and_an_escaped_backslash_is_text():
    ann = person()
    refused = ann.request("patch", "me/", {"prompts": [{"question": "a", "answer": "\0"}]})
    assert list(refused.json()["error"]["fields"]) == ["prompts.0.answer"]
    assert ann.change(bio="\\u0000 " + "[{" * DEEPEST_NESTING)["bio"].startswith("\\u0000 [{")


def test_a_body_without_a_length_is_not_taken_for_an_empty_one(send):
    chunked = {"CONTENT_LENGTH": "", "HTTP_TRANSFER_ENCODING": "chunked"}
    response = send("PATCH", "/api/v1/me/", b'{"paused": true}', "application/json", person().token, **chunked)
    assert (response.status_code, response.json()["error"]["code"]) == (411, "length_required")
