import pytest
import time_machine
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from matching.verification import selfies
from matching.verification.models import Selfie
from tests.matching.people.pictures import picture, upload
from tests.people import crowd, person

pytestmark = pytest.mark.usefixtures("town")


def send(member):
    form = {"file": SimpleUploadedFile("me", picture(9))}
    return member.client.post("/api/v1/verification/selfie/", form, format="multipart")


def waiting(member):
    upload(member, picture(1))
    assert member.post("verification/pose/").json() == member.post("verification/pose/").json()
    assert send(member).status_code == send(member).status_code == 202
    return f"/admin/selfies/{Selfie.objects.get(profile=member.pk).pk}/"


def test_approval_gives_a_badge_that_a_new_photo_loses(admin_client):
    member, viewer = crowd(2)
    page = waiting(member)
    assert page in admin_client.get("/admin/review/").text
    assert selfies.POSES[Selfie.objects.get().pose] in admin_client.get(page).text
    admin_client.post(page, {"verdict": "approve"})
    assert not Selfie.objects.get().image
    assert viewer.get("feed/")["results"][0]["verified"]
    assert [one["kind"] for one in member.get("notifications/")["results"]] == ["selfie"]
    key = upload(member, picture(2)).json()["key"]
    assert not viewer.get("feed/")["results"][0]["verified"]
    member.request("delete", f"me/photos/{key}/")
    assert member.get("me/")["verified"]


@pytest.mark.parametrize("refusal", ["wrong_pose", "photos_changed", "expired"])
def test_any_other_end_erases_the_selfie_and_a_stale_page_approves_nothing(admin_client, refusal):
    member = person()
    page = waiting(member)
    if refusal == "photos_changed":
        upload(member, picture(2))
    elif refusal == "expired":
        with time_machine.travel(timezone.now() + selfies.LONGEST_WAIT):
            selfies.expire()
    else:
        admin_client.post(page, {"verdict": refusal})
    admin_client.post(page, {"verdict": "approve"})
    assert member.get("verification/")["selfie"] == {"state": "refused", "refusal": refusal}
    assert not Selfie.objects.get().image
    assert not member.get("me/")["verified"]


def test_a_selfie_needs_photos_and_a_fresh_pose():
    member = person()
    assert member.post("verification/pose/").json()["error"]["code"] == "no_photos"
    upload(member, picture(1))
    member.post("verification/pose/")
    with time_machine.travel(timezone.now() + selfies.TIME_TO_POSE):
        assert send(member).json()["error"]["code"] == "no_pose"


def test_only_verified_holds_both_ways_and_on_a_dealt_deck(admin_client):
    viewer, verified, plain = crowd(3)
    admin_client.post(waiting(verified), {"verdict": "approve"})
    assert len(viewer.feed()) == len(plain.feed()) == 2
    assert viewer.change(only_verified=True)["only_verified"]
    assert viewer.feed() == plain.feed() == [verified.id]
    assert plain.decide(viewer, "like").status_code == 404
    upload(verified, picture(2))
    assert viewer.feed() == []
    viewer.change(only_verified=False)
    assert len(viewer.feed()) == 2
