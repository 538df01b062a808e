import os
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest
import time_machine
from django.core.files.storage import FileSystemStorage, default_storage
from django.db import connection
from django.test.utils import CaptureQueriesContext
from PIL import Image

from cmb import settings as product_settings
from matching.people import images, photos
from matching.people.models import Photo
from matching.people.services import update_profile
from tests.matching.people.pictures import encoded, picture, upload
from tests.people import crowd, person

pytestmark = pytest.mark.usefixtures("town")


@pytest.fixture(autouse=True)
def stored(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path
    return lambda: list(tmp_path.rglob("*.jpg"))


def keys(profile):
    return [photo["key"] for photo in profile["photos"]]


def test_photos_are_on_cards_in_their_order_and_open_without_a_token(client):
    owner, viewer = crowd(2)
    first = upload(owner, encoded(Image.new("RGB", (800, 400)))).json()["key"]
    second = upload(owner, picture()).json()["key"]
    assert keys(viewer.get("feed/")["results"][0]) == keys(owner.get("me/")) == [first, second]

    assert keys(owner.request("put", "me/photos/order/", {"keys": [second, first]}).json()) == [second, first]
    card = viewer.get("feed/")["results"][0]
    assert keys(card) == [second, first]
    for suffix, size in (("", (800, 400)), ("&size=small", (360, 180))):
        response = client.get(card["photos"][1]["url"] + suffix, headers={"Accept": "image/*"})
        assert (response["Content-Type"], Image.open(BytesIO(response.content)).size) == ("image/jpeg", size)
        assert response["Cache-Control"].startswith("private")


def test_photos_and_prompts_cost_the_feed_no_query():
    viewer, *others = crowd(4)
    for other in others:
        upload(other, picture())
        other.change(prompts=[{"question": "Why?", "answer": "Because."}])
    viewer.get("feed/?limit=2")
    with CaptureQueriesContext(connection) as queries:
        cards = viewer.get("feed/?limit=2")["results"]
    assert [(len(card["photos"]), len(card["prompts"])) for card in cards] == [(1, 1)] * 2
    assert len(queries) == 1


def test_a_link_expires_and_the_key_stays(client):
    owner = person()
    with time_machine.travel(datetime(2030, 1, 1, 9, 59, tzinfo=UTC)) as clock:
        photo = upload(owner, picture()).json()
        clock.shift(timedelta(hours=1))
        assert client.get(photo["url"]).status_code == 200
        clock.shift(timedelta(minutes=2))
        assert client.get(photo["url"]).json()["error"]["code"] == "link_expired"
        [fresh] = owner.get("me/")["photos"]
        assert (fresh["key"], client.get(fresh["url"]).status_code) == (photo["key"], 200)


def test_an_altered_link_opens_nothing(client):
    owner, other = crowd(2)
    photo, others = upload(owner, picture()).json(), upload(other, picture()).json()
    url, expires = photo["url"], photo["url"].split(".")[-2]
    for altered in (
        url.partition("?")[0],
        url.replace(expires, str(int(expires) + 3600)),
        url.replace(photo["key"], others["key"]),
        url.replace(photo["key"], others["key"]).replace(owner.id, other.id),
        url[:-1] + "é",
        "/media/" + photos.file_name(photo["key"]),
    ):
        assert client.get(altered).status_code == 404


def test_links_die_with_a_removal_or_a_ban(client, stored):
    owner, other = crowd(2)
    removed, kept = upload(owner, picture(1)).json(), upload(owner, picture(2)).json()
    assert other.request("delete", f"me/photos/{removed['key']}/").status_code == 404
    assert owner.request("delete", f"me/photos/{removed['key']}/").status_code == 204
    assert [client.get(photo["url"]).status_code for photo in (removed, kept)] == [404, 200]
    assert {path.name[:24] for path in stored()} == {kept["key"]}
    update_profile(owner.pk, status="banned")
    assert client.get(kept["url"]).status_code == 404


def test_six_is_the_most_and_a_retry_adds_nothing(stored):
    owner = person()
    added = [upload(owner, picture(shade)).json()["key"] for shade in range(6)]
    assert upload(owner, picture(5)).json()["key"] == added[5]
    assert upload(owner, picture(6)).json()["error"]["code"] == "too_many_photos"
    assert keys(owner.get("me/")) == added
    assert (len(stored()), Photo.objects.count()) == (12, 6)


def test_an_order_must_name_each_of_my_photos_once():
    owner, other = crowd(2)
    mine, theirs = upload(owner, picture()).json()["key"], upload(other, picture()).json()["key"]
    for wrong in ([], [mine, mine], [theirs], [mine, theirs]):
        assert owner.request("put", "me/photos/order/", {"keys": wrong}).json()["error"]["code"] == "photos_changed"


def test_bad_uploads_are_refused_with_their_cause(stored):
    owner = person()
    assert upload(owner, b"not a picture").json()["error"]["code"] == "bad_image"
    assert upload(owner, picture() + bytes(images.LARGEST_FILE)).status_code == 413
    assert upload(owner, picture() + bytes(images.LARGEST_FILE + 10_000)).status_code == 413
    assert owner.post("me/photos/", {"file": "x"}).status_code == 415
    assert list(owner.client.post("/api/v1/me/photos/", {}, format="multipart").json()["error"]["fields"]) == ["file"]
    assert stored() == []


def test_an_upload_that_storage_cuts_short_is_cleared_up(stored, monkeypatch):
    owner, save = person(), FileSystemStorage.save

    def fail(*_):
        raise OSError("The disk is gone.")

    with monkeypatch.context() as patch:
        patch.setattr(FileSystemStorage, "save", lambda *given: (save if "large" in given[1] else fail)(*given))
        patch.setattr(FileSystemStorage, "delete", fail)
        with pytest.raises(OSError, match="disk"):
            photos.add_photo(owner.pk, BytesIO(picture()))
    photos.discard_unfinished()
    assert (len(stored()), owner.get("me/")["photos"]) == (1, [])
    with time_machine.travel(datetime.now(UTC) + timedelta(hours=2)):
        photos.discard_unfinished()
    assert (stored(), Photo.objects.count()) == ([], 0)


@pytest.fixture
def bucket(settings, monkeypatch):
    """The objects of a stand-in for S3 on loopback, which is the only address that boto3 is given."""
    objects = {}

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def respond(self):
            path, body = urlsplit(self.path).path, b""
            if self.command == "PUT":
                objects[path] = self.rfile.read(int(self.headers["Content-Length"]))
            elif self.command == "DELETE":
                objects.pop(path, None)
            else:
                body = objects[path]
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_PUT = do_DELETE = respond

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            monkeypatch.delenv(name)
        for name, value in {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.server_port}",
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "no_proxy": "127.0.0.1",
        }.items():
            monkeypatch.setenv(name, value)
        s3 = product_settings._s3
        settings.STORAGES = settings.STORAGES | {"default": s3 | {"OPTIONS": s3["OPTIONS"] | {"bucket_name": "pics"}}}
        yield objects


def test_on_s3_a_link_redirects_to_a_short_lived_one(bucket, client):
    owner = person()
    photo = upload(owner, picture()).json()
    location = client.get(photo["url"])["Location"]
    assert location.startswith(default_storage.connection.meta.client.meta.endpoint_url)
    assert parse_qs(urlsplit(location).query)["X-Amz-Expires"] == ["60"]
    assert Image.open(BytesIO(httpx.get(location, trust_env=False).content)).size == (60, 40)
    owner.request("delete", f"me/photos/{photo['key']}/")
    assert bucket == {}
