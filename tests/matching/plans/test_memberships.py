from datetime import UTC, datetime, timedelta
from itertools import permutations

import pytest
import time_machine
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import Permission, User
from django.core.management import CommandError, call_command
from django.utils import timezone

from cmb.events import subscriber
from matching.people.events import PlansChanged
from matching.people.models import Membership, Plan
from matching.people.plans import memberships
from tests.admin_forms import form_on
from tests.people import crowd, person

pytestmark = pytest.mark.usefixtures("free", "plus")

TOKEN = "an invented token of more than 32 characters"
PAST, FUTURE = "2020-01-01T00:00:00Z", "2090-01-01T00:00:00Z"


def plan_of(member):
    plan = member.get("me/")["plan"]
    return plan["key"], plan["until"]


@pytest.fixture
def call(client, settings):
    settings.SERVER_TOKEN = TOKEN

    def call(token=TOKEN, **body):
        headers = {"Authorization": f"Bearer {token}"}
        return client.post("/api/server/plans/", body, "application/json", headers=headers)

    return call


def test_only_the_server_token_is_let_in(call, settings):
    member = person()
    body = {"profile": member.id, "plan": "plus", "until": None, "as_of": PAST}
    assert [call(token, **body).status_code for token in (member.token, "")] == [401, 401]
    settings.SERVER_TOKEN = ""
    assert call("", **body).status_code == 401
    assert plan_of(member) == ("free", None)


def test_calls_come_to_the_same_in_any_order_and_repeated(call):
    words = [
        {"plan": "plus", "until": None, "as_of": "2020-01-01T00:00:00Z"},
        {"plan": None, "as_of": "2020-01-02T00:00:00Z"},
        {"plan": "plus", "until": FUTURE, "as_of": "2020-01-02T01:00:00+01:00"},
    ]
    for order in permutations(words):
        member = person()
        assert call(profile=member.id, **order[0]).json()["applied"]
        for word in order:
            call(profile=member.id, **word)
        assert [call(profile=member.id, **word).json()["applied"] for word in order] == [False] * 3
        assert plan_of(member) == ("plus", FUTURE)


def test_a_late_purchase_does_not_undo_its_refund(call):
    member = person()
    call(external_id=member.profile.external_id, plan=None, as_of="2020-01-02T00:00:00Z")
    reply = call(profile=member.id, plan="plus", until=FUTURE, as_of=PAST).json()
    assert reply == {"applied": False, "plan": None, "until": None, "as_of": "2020-01-02T00:00:00Z"}
    assert plan_of(member) == ("free", None)


@pytest.mark.parametrize(
    "wrong",
    [{"plan": "gold"}, {"as_of": FUTURE}, {"until": "2090-01-01T00:00:00"}, {"until": ...}, {"profile": ...}],
    ids=str,
)
def test_a_bad_call_names_its_field(call, wrong):
    body = {"profile": person().id, "plan": "plus", "until": FUTURE, "as_of": PAST} | wrong
    reply = call(**{name: value for name, value in body.items() if value is not ...})
    assert (reply.status_code, reply.json()["error"]["fields"].keys()) == (400, wrong.keys())
    assert not Membership.objects.exists()


@pytest.mark.thorough
def test_a_plan_is_exported_and_erased_and_does_not_come_back(call):
    member = person()
    body = {"profile": member.id, "plan": "plus", "until": FUTURE, "as_of": PAST}
    call(**body)
    assert member.get("account/export/")["plan"] == {"plan": "plus", "until": FUTURE, "as_of": PAST}
    member.request("delete", "account/")
    call_command("worker", "--until-empty")
    assert call(**body).status_code == 404
    assert not memberships.set_plan(member.pk, "plus", until=None, as_of=timezone.now())
    assert not Membership.objects.exists()


def test_an_end_is_announced_once(own_hooks):
    member, heard, now = person(), [], timezone.now()
    memberships.set_plan(member.pk, "plus", until=now + timedelta(hours=1), as_of=now)
    subscriber("test.hear", PlansChanged)(heard.append)
    memberships.announce_ended()
    assert heard == []
    with time_machine.travel(now + timedelta(hours=2)):
        memberships.announce_ended()
        memberships.announce_ended()
    assert heard == [PlansChanged((member.pk,))]


@pytest.fixture
def load(tmp_path):
    def load(text, *options):
        (tmp_path / "plans.csv").write_text(text)
        call_command("load_plans", str(tmp_path / "plans.csv"), *options)

    return load


def test_a_file_sets_the_latest_and_undoes_nothing_later(load):
    one, two, three = crowd(3)
    text = f"""profile_number,plan,until,as_of
        {one.pk},Plus,{FUTURE},2020-01-03
        {one.pk},,,2020-01-02
        {two.pk},plus,,
        {three.pk},plus,{PAST},2020-01-02"""
    load(text, "--as-of", PAST)
    assert [plan_of(member) for member in (one, two, three)] == [("plus", FUTURE), ("plus", None), ("free", None)]
    memberships.set_plan(two.pk, None, until=None, as_of=timezone.now())
    load(text, "--as-of", PAST)
    assert plan_of(two) == ("free", None)


@pytest.mark.parametrize(
    ("header", "row", "cause"),
    [
        ("plan,til,as_of", f"plus,{FUTURE},{PAST}", "needs a column `until`"),
        ("plan,until", f"plus,{FUTURE}", "--as-of"),
        ("plan,until,as_of", f"gold,,{PAST}", "is no plan's key"),
        ("plan,until,as_of", f"plus,,{FUTURE}", "is in the future"),
    ],
)
def test_a_bad_file_names_the_cause(load, capsys, header, row, cause):
    with pytest.raises(CommandError) as refusal:
        load(f"profile_number,{header}\n{person().pk},{row}\n")
    assert cause in " ".join(f"{refusal.value} {' '.join(capsys.readouterr())}".split())
    assert not Membership.objects.exists()


def test_staff_define_plans_with_one_default(admin_client):
    form = {"name": "Gold", "key": "gold", "daily_likes": 5, "undo": "on"}
    assert (
        "Another plan is the default" in admin_client.post("/admin/people/plan/add/", form | {"is_default": "on"}).text
    )
    assert admin_client.post("/admin/people/plan/add/", form).status_code == 302
    assert Plan.objects.values_list("daily_likes", "sees_likes", "undo").get(key="gold") == (5, False, True)


def test_staff_give_a_plan_and_a_stale_form_asks_before_it_replaces_one(client, plus):
    member, user = person(), User.objects.create_user("invented", is_staff=True)
    client.force_login(user)
    url = f"/admin/people/membership/{member.pk}/change/"
    form = {"plan": plus.pk, "until_0": "2090-01-01", "until_1": "00:00"}
    assert client.post(url, form).status_code == 403
    user.user_permissions.add(Permission.objects.get(codename="change_membership"))
    assert client.get(url).status_code == 200
    assert client.post(url, form).status_code == 302
    assert plan_of(member) == ("plus", FUTURE)
    assert LogEntry.objects.get().change_message == "Plan: plus until 2090-01-01 00:00"
    assert member.id in client.get("/admin/people/membership/").text

    opened = form_on(client.get(url), "until_0")
    memberships.set_plan(member.pk, "plus", until=None, as_of=datetime.now(UTC) + timedelta(minutes=2))
    assert client.post(url, opened).status_code == 302
    assert (plan_of(member), LogEntry.objects.count()) == (("plus", None), 1)

    refused = client.post(url, opened | {"plan": Plan.objects.get(key="free").pk})
    assert "This was changed to nothing" in refused.text
    assert plan_of(member) == ("plus", None)
    assert client.post(url, form_on(refused, "until_0")).status_code == 302
    assert Membership.objects.values_list("plan__key", "until__year").get() == ("free", 2090)
