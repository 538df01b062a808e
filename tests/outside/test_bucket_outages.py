"""A stand-in for a bucket on loopback, which is silent or failing."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO

import pytest
from botocore.config import Config
from django.core.files.storage import default_storage
from PIL import Image

from tests.people import person


@pytest.fixture(params=["silent", "failing"])
def broken_bucket(request, configure, monkeypatch, tmp_path):
    over = threading.Event()

    class Bucket(BaseHTTPRequestHandler):
        def answer(self):
            if request.param == "silent":
                over.wait(30)
            else:
                self.send_error(503)

        do_HEAD = do_PUT = do_DELETE = answer

    with ThreadingHTTPServer(("127.0.0.1", 0), Bucket) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        for name in ("AWS_PROFILE", "AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL_S3"):
            monkeypatch.delenv(name, raising=False)
        configure(
            "STORAGES",
            CMB_S3_BUCKET="photos",
            AWS_ENDPOINT_URL=f"http://127.0.0.1:{server.server_port}",
            AWS_REGION="test-1",
            AWS_ACCESS_KEY_ID="invented",
            AWS_SECRET_ACCESS_KEY="invented",
            AWS_EC2_METADATA_DISABLED="true",
            AWS_CONFIG_FILE=tmp_path / "none",
            AWS_SHARED_CREDENTIALS_FILE=tmp_path / "none",
        )
        hurried = Config(read_timeout=0.2, retries={"total_max_attempts": 1}, proxies={})
        default_storage.client_config = default_storage.client_config.merge(hurried)
        yield
        over.set()
        server.shutdown()


@pytest.mark.thorough
def test_an_upload_is_told_to_try_again(town, broken_bucket, client):
    member = person()
    Image.new("RGB", (600, 400)).save(picture := BytesIO(), "JPEG")
    picture.seek(0)
    reply = client.post("/api/v1/me/photos/", {"file": picture}, headers={"Authorization": f"Bearer {member.token}"})
    assert (reply.status_code, reply.json()["error"]["code"], reply["Retry-After"]) == (503, "unavailable", "1")
    assert member.get("me/")["photos"] == []
