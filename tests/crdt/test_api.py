import pytest
from django.contrib.auth.models import Permission

from benchmarks.servers import free_port
from crdt import get_store

pytestmark = [pytest.mark.django_db, pytest.mark.urls("tests.crdt.urls")]


@pytest.fixture
def call(admin_client):
    return lambda action, **body: admin_client.post(f"/sets/{action}/", body, content_type="application/json")


def record(key, member, score):
    return {"key": key, "member": member, "score": score}


def test_every_action(call, admin_client):
    a, b, c = record("k", "é", 1), record("k", "b", 2), record("l", "c", 3)
    assert call("insert", records=[a, b, c, record("k", "x", 9)]).json() == {"inserted": 4}
    assert call("delete", records=[record("k", "x", 9)]).json() == {"deleted": 1}
    assert call("select", keys=["k", "none"]).json() == {
        "k": {"results": [b, a], "next": None},
        "none": {"results": [], "next": None},
    }
    first = call("select", keys=["k", "l"], merged=True, limit=2).json()
    assert first["results"] == [c, b]
    assert call("select", keys=["k", "l"], merged=True, start=first["next"]).json()["results"] == [a]
    assert call("score", elements=[a, {"key": "k", "member": "x"}]).json() == {"results": [1, None]}
    assert call("nth", places=[{"key": "k", "n": 1}, {"key": "k", "n": 2}]).json() == {"results": [a, None]}
    assert call("random", keys=["l"]).json() == {"results": [c]}
    assert call("drop", keys=["l"]).json() == {"dropped": 1}
    assert call("count", keys=["k", "l"]).json() == {"results": [2, 0]}
    assert b"\ncrdt_insert_call_count " in admin_client.get("/sets/metrics/").content


def test_bytes_travel_as_base64(call):
    get_store().insert([("k", b"\xff", 1)])
    assert b"base64" in call("select", keys=["k"]).content
    assert call("random", keys=["aw=="], encoding="base64").json() == {"results": [record("aw==", "/w==", 1)]}


@pytest.mark.parametrize(
    ("action", "body"),
    [
        ("insert", {"records": [{"key": "k", "member": "m"}]}),
        ("select", {"keys": "k"}),
        ("select", {"keys": ["k"], "limit": -1}),
        ("select", {"keys": ["k"], "start": "x"}),
        ("select", {"keys": ["k"], "limt": 1}),
        ("count", {"keys": ["é"], "encoding": "base64"}),
        ("nth", {"places": [{"key": "k", "n": -1}]}),
    ],
)
def test_bad_input_is_a_400(call, action, body):
    assert call(action, **body).status_code == 400


def test_an_outage_is_a_503(call, settings):
    settings.CRDT = {"FARM": f"127.0.0.1:{free_port()}"}
    assert call("count", keys=["k"]).status_code == 503


def test_who_may_call(client, django_user_model):
    def allowed():
        paths = ["/sets/count/", "/sets/drop/", "/permissioned/count/", "/permissioned/drop/"]
        return [client.post(path, {"keys": []}, content_type="application/json").status_code == 200 for path in paths]

    assert allowed() == [False] * 4
    user = django_user_model.objects.create_user("someone")
    client.force_login(user)
    assert allowed() == [False] * 4
    user.is_staff = True
    user.save()
    assert allowed() == [True, True, False, False]
    user.user_permissions.add(Permission.objects.get(codename="view_set"))
    assert allowed() == [True, True, True, False]


def test_paging_backwards(call):
    get_store().insert(("k", str(n), n) for n in range(1, 31))

    def page(**body):
        reply = call("select", keys=["k"], **body).json()["k"]
        return [item["score"] for item in reply["results"]], reply

    scores, reply = page(limit=5, start=page(limit=10)[1]["next"])
    assert scores == [20, 19, 18, 17, 16]
    scores, reply = page(limit=5, stop=reply["previous"], backwards=True)
    assert scores == [25, 24, 23, 22, 21]
    assert page(limit=1, start=reply["next"])[0] == [20]
    scores, reply = page(limit=6, stop=reply["previous"], backwards=True)
    assert (scores, reply["previous"]) == ([30, 29, 28, 27, 26], None)
