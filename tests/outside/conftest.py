"""A real SMTP server (Mailpit) and a real S3 server (Garage), on loopback, with invented credentials."""

import runpy
import subprocess

import httpx
import pytest

from benchmarks.servers import Server, free_port
from cmb.runtime.programs import find_program

KEY_ID, SECRET, BUCKET, REGION = f"GK{'1' * 24}", "2" * 64, "photos", "test-1"
SMTP_USER, SMTP_PASSWORD = "app", "invented"


@pytest.fixture
def configure(settings, monkeypatch, tmp_path):
    """Gives one setting the value that the product works out from these variables."""

    def from_environment(setting, **variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))
        with monkeypatch.context() as patch:
            patch.setenv("CMB_DATA_DIR", str(tmp_path))
            setattr(settings, setting, runpy.run_module("cmb.settings")[setting])

    return from_environment


@pytest.fixture
def smtp(configure, tmp_path):
    """It demands STARTTLS and a password. Its `url` lists what it has received."""
    key, certificate, passwords = tmp_path / "key.pem", tmp_path / "certificate.pem", tmp_path / "passwords"
    making = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*making.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    passwords.write_text(f"{SMTP_USER}:{SMTP_PASSWORD}\n")
    port, web = free_port(), f"127.0.0.1:{free_port()}"
    command = [
        *(find_program("mailpit"), "--disable-version-check", "--smtp-disable-rdns", "--database", tmp_path / "mail"),
        *("--listen", web, "--smtp", f"127.0.0.1:{port}", "--smtp-auth-file", passwords),
        *("--smtp-require-starttls", "--smtp-tls-cert", certificate, "--smtp-tls-key", key),
    ]
    configure(
        "MAILERS",
        CMB_SMTP_HOST="127.0.0.1",
        CMB_SMTP_PORT=port,
        CMB_SMTP_USER=SMTP_USER,
        CMB_SMTP_PASSWORD=SMTP_PASSWORD,
        SSL_CERT_FILE=certificate,
    )
    url = f"http://{web}/api/v1"
    with Server(command, url, lambda: httpx.get(f"http://{web}/readyz").is_success, tmp_path) as server:
        yield server


@pytest.fixture
def s3(configure, monkeypatch, tmp_path):
    """One private bucket, which checks every signature."""
    port, file = free_port(), tmp_path / "garage.toml"
    file.write_text(f"""
        metadata_dir = "{tmp_path}/meta"
        data_dir = "{tmp_path}/data"
        db_engine = "sqlite"
        replication_factor = 1
        rpc_bind_addr = "127.0.0.1:{(rpc := free_port())}"
        rpc_public_addr = "127.0.0.1:{rpc}"
        rpc_secret = "{"3" * 64}"
        s3_api = {{ api_bind_addr = "127.0.0.1:{port}", s3_region = "{REGION}" }}
    """)
    program, url = [find_program("garage"), "--config", file], f"http://127.0.0.1:{port}"

    def garage(words):
        return subprocess.run([*program, *words.split()], check=True, capture_output=True, text=True).stdout

    for name in ("AWS_PROFILE", "AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL_S3", "AWS_S3_ACCESS_KEY_ID"):
        monkeypatch.delenv(name, raising=False)
    configure(
        "STORAGES",
        CMB_S3_BUCKET=BUCKET,
        AWS_ENDPOINT_URL=url,
        AWS_REGION=REGION,
        AWS_ACCESS_KEY_ID=KEY_ID,
        AWS_SECRET_ACCESS_KEY=SECRET,
        AWS_EC2_METADATA_DISABLED="true",
        AWS_CONFIG_FILE=tmp_path / "none",
        AWS_SHARED_CREDENTIALS_FILE=tmp_path / "none",
    )
    with Server([*program, "server"], url, lambda: httpx.get(url), tmp_path, stderr=subprocess.DEVNULL) as server:
        garage(f"layout assign --zone here --capacity 1G {garage('node id --quiet').partition('@')[0]}")
        garage("layout apply --version 1")
        garage(f"key import --yes {KEY_ID} {SECRET}")
        garage(f"bucket create {BUCKET}")
        garage(f"bucket allow --read --write {BUCKET} --key {KEY_ID}")
        yield server
