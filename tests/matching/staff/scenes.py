"""Situations that several of the staff tests start from."""

from io import BytesIO

from PIL import Image

from matching.people.models import Profile
from matching.people.photos import add_photo
from matching.safety.models import Report
from tests.admin_forms import form_on
from tests.people import person

HOSTILE = "<img src=x onerror=window.hacked=1>\"'></script>{{7*7}}"


def reported_member(**fields):
    """A reporter, the member whom they reported for a message, and the report."""
    reporter, reported = person(name="Reporter"), person(**fields)
    reporter.like(reported)
    match = reported.like(reporter)["id"]
    message = reported.post(f"matches/{match}/messages/", {"text": f"Send money {HOSTILE}", "client_id": "1"}).json()
    body = {"profile": reported.id, "reason": "scam", "details": HOSTILE, "message": message["id"]}
    assert reporter.post("reports/", body).status_code == 201
    return reporter, reported, Report.objects.latest("pk")


def give_photo(member, colour="teal"):
    file = BytesIO()
    Image.new("RGB", (400, 500), colour).save(file, "JPEG")
    file.seek(0)
    return add_photo(member.pk, file).key


def decide(client, path, form, *, agree=True):
    """Post a decision and agree to any confirmation. Returns the messages that the moderator is shown."""
    response = client.post(path, form, follow=True)
    if agree and 'name="confirmed"' in response.text:
        response = client.post(path, form_on(response, "confirmed"), follow=True)
    assert response.status_code == 200
    return " ".join(map(str, response.context["messages"]))


def act(client, member, action, *, agree=True, **form):
    explained = {"message": "You broke the rules."} if action in ("suspend", "ban") else {}
    path = f"/admin/people/profile/{member.pk}/moderate/"
    return decide(client, path, {"action": action} | explained | form, agree=agree)


def status(member):
    return Profile.objects.get(pk=member.pk).status
