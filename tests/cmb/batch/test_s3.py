import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from cmb.batch import s3
from cmb.batch.columns import Text
from cmb.batch.problems import BadFile
from cmb.batch.reader import read_batch


@pytest.fixture
def bucket(monkeypatch):
    """The objects of a stand-in for S3 on loopback, which is the only address that boto3 is given."""
    objects = {}

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            url = urlsplit(self.path)
            body = objects.get(url.path.removeprefix("/bucket/"))
            if url.path == "/bucket":
                prefix = parse_qs(url.query)["prefix"][0]
                keys = "".join(f"<Contents><Key>{key}</Key></Contents>" for key in objects if key.startswith(prefix))
                body = f"<ListBucketResult>{keys}</ListBucketResult>".encode()
            self.send_response(404 if body is None else 200)
            self.send_header("Content-Length", str(len(body or b"")))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body or b"")

        do_HEAD = do_GET

        def do_PUT(self):
            objects[self.path.removeprefix("/bucket/")] = self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            monkeypatch.delenv(name)
        environment = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.server_port}",
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "no_proxy": "127.0.0.1",
        }
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        yield objects
        server.shutdown()


def ids(address):
    with read_batch(address, [Text("id")]) as batch:
        return [row["id"] for row in batch.preview(9)]


@pytest.mark.thorough
def test_an_object_or_a_prefix_is_read(bucket):
    bucket.update({"out/part-0": b"id\na", "out/part-1": b"id\nb", "out/_SUCCESS": b"", "out2.csv": b"id\nc"})
    assert ids("s3://bucket/out") == ["a", "b"]
    assert ids("s3://bucket/out2.csv") == ["c"]
    with pytest.raises(BadFile, match="Not Found"):
        ids("s3://bucket/nothing.csv")


def test_a_key_cannot_leave_its_folder(bucket):
    bucket["out/../escaped"] = b"id\na"
    with pytest.raises(BadFile, match="outside"):
        ids("s3://bucket/out")


def test_upload(bucket, tmp_path):
    (tmp_path / "file").write_bytes(b"id\na")
    s3.upload(tmp_path / "file", "s3://bucket/people.csv")
    assert bucket == {"people.csv": b"id\na"}
