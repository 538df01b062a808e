import re
import tomllib
from pathlib import Path

import pytest
from django.apps import apps

from matching.demo.people import INVENTED, LOGIN_IDS
from matching.feed.api.serializers import FeedPageSerializer
from matching.people.models import Token
from matching.webapp.views import FILES
from tests.people import person

# A mistake of the app's own, or part of an operation that it does not use. These get its general words.
NOT_FOR_MEMBERS = {
    *("parse_error", "length_required", "unsupported_media_type", "client_id_reused", "no_password"),
    *("bad_id_token", "email_unverified", "provider_not_configured", "code_required"),
    *("bad_appeal_token", "already_appealed", "no_photos", "already_verified", "selfie_waiting", "no_pose"),
}
MENDED_BY_THE_APP = {"not_authenticated", "authentication_failed", "cursor_expired", "link_expired"}


def test_it_is_off_by_default_and_the_link_in_e_mails_still_leads_somewhere(client):
    assert client.get("/app/").status_code == client.get("/app/offline.js").status_code == 404
    assert "type the code" in client.get("/app/verify/").text


def test_it_is_served_under_a_strict_policy(client, settings):
    settings.WEB_APP, settings.APP_NAME = True, '"><b>'
    page = client.get("/app/")
    policy = page["Content-Security-Policy"]
    assert {"default-src 'none'", "script-src 'self'", "require-trusted-types-for 'script'"} <= {*policy.split("; ")}
    assert "unsafe" not in policy
    assert "<b>" not in page.text
    assert "data-demo" not in page.text
    kept_offline = client.get("/app/offline.js").text
    for file in re.findall(r'(?:src|href)="([^"]+)"', page.text):
        assert client.get(file).status_code == 200
        assert f'"{file}"' in kept_offline
    assert client.get("/app/verify/").url == "/app/"


def test_the_policy_admits_photos_from_a_bucket(client, settings):
    settings.WEB_APP, settings.PHOTO_BUCKET, settings.MEDIA_URL = True, "photos", "https://bucket.example/photos/"
    assert " https://bucket.example;" in client.get("/app/")["Content-Security-Policy"]


@pytest.mark.parametrize(
    ("demo", "changes", "status"),
    [
        (True, {}, 200),
        (False, {}, 404),
        (True, {"public_id": "a" * 24}, 404),  # As when a file has brought her to a real service.
        (True, {"external_id": "real"}, 404),
        (True, {"email": "changed@example.com"}, 404),
    ],
)
def test_one_click_signs_in_only_the_demos_own_logins(town, client, settings, demo, changes, status):
    settings.WEB_APP, settings.DEMO = True, demo
    ana = {"email": "ana@example.com", "external_id": f"{INVENTED}ana", "public_id": LOGIN_IDS["ana@example.com"]}
    person(**ana | changes)
    email = (ana | changes)["email"]
    assert client.post(f"/demo/sign-in/{email}/").status_code == status
    assert Token.objects.filter(device="Demo").exists() == (status == 200)
    assert (email in client.get("/demo/").text) == (status == 200)


def test_every_error_and_empty_feed_has_words():
    references = [file for app in apps.get_app_configs() for file in Path(app.path).glob("api/reference.toml")]
    codes = {code for file in references for code in tomllib.loads(file.read_text()).get("errors", {})}
    codes |= set(FeedPageSerializer().fields["empty_reason"].choices)
    worded = set(re.findall(r"^  (\w+): ", (FILES / "webapp/words.js").read_text(), re.MULTILINE))
    assert codes - worded == NOT_FOR_MEMBERS | MENDED_BY_THE_APP
