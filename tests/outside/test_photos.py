from base64 import b64decode

import httpx
import pytest
from django.core.files.storage import default_storage

from cmb.queue.worker import run_until_empty
from matching.accounts.erasure import erase_account
from matching.people import photos
from matching.people.links import photo_links
from matching.safety.reports import file_report
from tests.matching.staff.scenes import give_photo
from tests.people import matched_pair

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("town")]


def test_a_photo_is_private_and_its_evidence_outlasts_erasure(s3, client, admin_client):
    reporter, member, _ = matched_pair()
    key = give_photo(member)
    signed = client.get(photo_links(member.id, key, "{}")[0]["url"]).url
    assert signed.startswith(s3.url)
    fetched = httpx.get(signed)
    assert (fetched.status_code, fetched.headers["content-type"]) == (200, "image/jpeg")
    assert httpx.get(signed.partition("?")[0]).status_code == 403
    small = admin_client.get(f"/admin/photos/{key}/small/").getvalue()

    before = file_report(reporter.pk, member.pk, reason="spam")
    erase_account(member.pk)
    run_until_empty()
    assert httpx.get(signed).status_code == 404
    assert not default_storage.exists(photos.file_name(key, "small"))
    for report in (before, file_report(reporter.pk, member.pk, reason="scam")):
        (kept,) = report.evidence["profile"]["photos"]
        assert b64decode(kept.partition(",")[2]) == small


def test_an_outage_of_the_bucket_costs_no_report(s3):
    reporter, member, _ = matched_pair()
    give_photo(member)
    s3.kill()
    assert file_report(reporter.pk, member.pk, reason="spam").evidence["profile"]["photos"] == []
