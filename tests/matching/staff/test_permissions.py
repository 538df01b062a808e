import re

import pytest
from django.contrib.auth.models import Group, Permission

from cmb.dashboard.pages import PAGES
from matching.decisions.models import Match
from matching.staff.groups import GROUPS, create_groups
from tests.matching.staff.scenes import give_photo, reported_member
from tests.people import person

ANALYSTS = {"health", "models", "places", "refresh_figures", "train", "roll_back", "explain"}
MODERATORS = {
    "review",
    "selfie",
    "evidence_photo",
    "member",
    "member_log",
    "photo",
    "conversation",
    "moderate",
    "explain",
}


@pytest.fixture
def paths(town):
    _, member, _ = reported_member()
    values = {"key": give_photo(member), "size": "small", "place": 0, "pk": member.pk}
    routes = {one.name: re.sub(r"<\w+:(\w+)>", r"{\1}", one.route) for one in PAGES.values()}
    paths = {name: f"/admin/{route.format(**values)}" for name, route in routes.items()}
    return paths | {"conversation": f"/admin/conversations/{Match.objects.get().pk}/"}


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("groups", "allowed"),
    [
        ([], set()),
        (["Analyst"], ANALYSTS),
        (["Moderator"], MODERATORS),
        (["Raffle manager"], set()),
        (["Operator"], {"health"}),
    ],
)
def test_each_group_opens_its_own_pages_and_no_others(signed_in, paths, groups, allowed):
    client = signed_in("someone", *groups)
    assert {name for name, path in paths.items() if client.get(path).status_code != 403} == allowed
    sidebar = client.get("/admin/").context["sidebar_navigation"]
    for link in (item["link"] for section in sidebar for item in section["items"]):
        assert client.get(link, follow=True).status_code == 200


def test_a_dashboard_without_panels_names_pages_as_the_sidebar_does(signed_in):
    sections = signed_in("operator", "Operator").get("/admin/").text.partition('id="sections"')[2]
    assert [name in sections for name in ("Members on plans", "Outbox rows", "in no group")] == [True, False, False]
    assert "You are in no group" in signed_in("newcomer").get("/admin/").text


def test_an_operator_reaches_a_member_who_never_had_a_plan(signed_in):
    member, search = person(email="al@example.com"), "/admin/people/membership/?q=Al@example.com"
    found = signed_in("operator", "Operator").get(search, follow=True)
    assert (found.status_code, found.request["PATH_INFO"]) == (200, f"/admin/people/membership/{member.pk}/change/")
    assert signed_in("analyst", "Analyst").get(search).status_code == 403


def test_strangers_are_sent_to_sign_in(client, paths):
    assert all(client.get(path).url.startswith("/admin/login/") for path in paths.values())


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("group", "codename", "path", "form"),
    [
        ("Moderator", "erase_member", "people/profile/{member}/moderate/", {"action": "erase", "confirmed": ""}),
        ("Moderator", "moderate", "people/profile/{member}/moderate/", {"action": "ban"}),
        ("Moderator", "read_messages", "safety/report/{report}/change/?messages", {}),
        ("Moderator", "view_report", "safety/report/{report}/change/", {}),
        ("Analyst", "change_recommender", "models/", {"trial_percent": 5}),
    ],
)
def test_a_permission_taken_from_a_group_stays_away(signed_in, group, codename, path, form):
    _, member, report = reported_member()
    Group.objects.get(name=group).permissions.remove(Permission.objects.get(codename=codename))
    create_groups()
    response = signed_in("someone", group).post(f"/admin/{path.format(member=member.pk, report=report.pk)}", form)
    assert response.status_code == 403


def test_every_exact_permission_of_a_group_exists(hire):
    for group, granted in GROUPS.items():
        assert hire(group, group).has_perms([name for name in granted if "*" not in name])


@pytest.mark.parametrize(
    "query",
    [
        "people/profile/?password_hash__startswith=a",
        "safety/report/?evidence__icontains=money",
        "safety/report/?reported__password_hash__startswith=a",
        "decisions/decision/?note__contains=a",
        "raffles/raffle/?secret__startswith=a",
        "raffles/raffle/?triggers__code__startswith=a",
    ],
)
def test_a_list_cannot_be_filtered_by_what_it_hides(admin_client, query):
    assert admin_client.get(f"/admin/{query}").status_code == 400


def test_a_members_history_needs_the_staff_logs_permission(signed_in, admin_client):
    Group.objects.get(name="Moderator").permissions.remove(Permission.objects.get(codename="view_logentry"))
    path = f"/admin/people/profile/{reported_member()[1].pk}/history/"
    assert [client.get(path).status_code for client in (signed_in("someone", "Moderator"), admin_client)] == [403, 200]


def test_a_refusal_is_explained_inside_the_admin(analyst):
    for path, status, text in (("safety/report/", 403, "None of your groups"), ("nothing/", 404, "no such page")):
        page = analyst.get(f"/admin/{path}")
        assert (page.status_code, text in page.text, "Explain a feed" in page.text) == (status, True, True)
