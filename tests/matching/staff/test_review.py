import pytest
from django.contrib.auth.models import Group, Permission, User

from matching.people.services import update_profile
from matching.safety import appeals, sanctions
from matching.safety.models import Appeal, Report, Sanction
from matching.safety.reports import file_report
from matching.staff.groups import create_groups
from matching.staff.models import GroupSettings
from tests.admin_forms import form_on
from tests.matching.staff.scenes import act, decide, status
from tests.people import person

pytestmark = pytest.mark.usefixtures("town")
QUEUE = "/admin/review/"


def reported_for(*reasons, **fields):
    member = person(**fields)
    for reason in reasons:
        file_report(person().pk, member.pk, reason=reason)
    return member


def listed(client, query=""):
    return [(card["profile"].pk, card["summary"]) for card in client.get(QUEUE + query).context["cards"]]


def still_open():
    return list(Report.objects.filter(status="open").values_list("reported", flat=True))


def test_the_queue_has_each_person_once_gravest_first(moderator):
    once, often = reported_for("spam"), reported_for("spam", "spam", name="Wendy O'Hara")
    old = reported_for("spam", email="one@example.com")
    update_profile(old.pk, email="two@example.com")
    new = reported_for("underage", email="one@example.com")
    assert listed(moderator) == [(new.pk, "Underage, Spam"), (often.pk, "Spam (2)"), (once.pk, "Spam")]
    assert listed(moderator, "?q=hara") == [(often.pk, "Spam (2)")]


def test_a_ban_closes_every_report_and_returns_to_the_search(moderator):
    member, other = reported_for("spam", "scam", name="Al"), reported_for("spam")
    moderator.get(f"{QUEUE}?q=al")
    path = f"/admin/people/profile/{member.pk}/moderate/"
    asked = moderator.post(path, {"action": "ban", "message": "Spam.", "report": Report.objects.earliest("pk").pk})
    assert moderator.post(path, form_on(asked, "confirmed")).url == f"{QUEUE}?q=al"
    assert still_open() == [other.pk]


@pytest.mark.thorough
@pytest.mark.parametrize(("action", "outcome"), [("ban", "banned"), ("suspend", "banned"), ("dismiss", "active")])
def test_a_decision_on_many_never_eases_a_ban(moderator, action, outcome):
    one, banned, spared = reported_for("spam", "scam"), reported_for("spam"), reported_for("spam")
    ban = sanctions.ban(banned.pk, by=None)
    form = {"action": action, "people": [one.pk, banned.pk], "message": "Spam.", "days": 3}
    assert "done for 2 people" in decide(moderator, QUEUE, form)
    assert (status(one), status(spared), still_open()) == (outcome, "active", [spared.pk])
    assert Sanction.objects.get(profile=banned.pk) == ban
    assert "nothing was done" in decide(moderator, QUEUE, form)


def test_a_report_that_arrives_meanwhile_is_not_dismissed_unseen(moderator):
    member = reported_for("spam")
    ticked = form_on(moderator.get(f"/admin/people/profile/{member.pk}/overview/"), "items")["items"]
    asked = moderator.post(QUEUE, {"action": "dismiss", "people": member.pk})
    file_report(person().pk, member.pk, reason="underage")
    assert "Underage" in moderator.post(QUEUE, form_on(asked, "confirmed")).text
    act(moderator, member, "dismiss", items=ticked)
    assert Report.objects.get(status="open").reason == "underage"


def test_an_appeal_waits_for_an_answer_of_its_own(moderator):
    member = person()
    appeals.lodge(appeals.token_for(member.profile, sanctions.ban(member.pk, by=None)), "Not me")
    decide(moderator, QUEUE, {"action": "dismiss", "people": member.pk})
    assert listed(moderator) == [(member.pk, "Appeal")]
    answer = {"items": f"appeals:{Appeal.objects.get().pk}", "message": "Sorry."}
    act(moderator, member, "grant_appeal", **answer)
    assert "nothing was done" in act(moderator, member, "refuse_appeal", **answer)
    assert (status(member), listed(moderator)) == ("active", [])


def test_groups_gain_only_new_permissions(hire):
    analysts = Group.objects.get(name="Analyst")
    analysts.permissions.remove(*Permission.objects.filter(codename="view_figures"))
    Permission.objects.filter(codename="view_plan").delete()  # As before there were plans.
    Group.objects.filter(name="Operator").delete()
    create_groups()
    assert GroupSettings.objects.count() == 1
    analyst = hire("analyst", "Analyst")
    assert (analyst.has_perm("people.view_plan"), analyst.has_perm("staff.view_figures")) == (True, False)
    assert hire("operator", "Operator").has_perm("queue.change_queue")


def test_the_staff_list_shows_groups_and_who_is_inactive(hire, admin_client):
    User.objects.filter(pk=hire("left", "Analyst", "Operator").pk).update(is_active=False)
    page = admin_client.get("/admin/auth/user/").text
    assert ("Analyst, Operator" in page, page.count("Inactive")) == (True, 1)
