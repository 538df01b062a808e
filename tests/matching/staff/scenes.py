"""Situations that several of the staff tests start from."""

from io import BytesIO

from PIL import Image

from matching.people.photos import add_photo
from matching.safety.models import Report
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
