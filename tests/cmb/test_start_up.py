"""Mistakes that would silently do harm are repaired, or stop start-up with their cause."""

import os
import subprocess
import sys

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command

from cmb.config import checks, hash_key
from cmb.models import HashKeyRecord
from cmb.redis.client import connect
from tests.people import person

OLD, NEW = "old" * 12, "new" * 12


def python(tmp_path, code, **variables):
    environment = {"PATH": os.environ["PATH"], "CMB_DATA_DIR": str(tmp_path), **variables}
    environment |= {"PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)


@pytest.mark.thorough
def test_a_bad_database_url_stops_a_web_server_that_runs_no_checks(tmp_path):
    done = python(tmp_path, "import cmb.wsgi", DATABASE_URL="db.internal/cmb")
    assert "DATABASE_URL has a value that cannot be used" in done.stderr
    assert not (tmp_path / "cmb.sqlite3").exists()


def test_https_trusts_one_proxy(tmp_path):
    code = "from cmb.settings import *; print(TRUSTED_PROXIES)"
    assert python(tmp_path, code, CMB_PUBLIC_URL="https://dating.example.com").stdout == "1\n"


def test_next_links_are_https_even_if_the_proxy_does_not_say_so(town, settings):
    settings.PUBLIC_URL = "https://dating.example.com"
    member = person()
    for _ in range(2):
        member.request("post", "blocks/", {"profile": person().id})
    link = member.request("get", "blocks/?limit=1").json()["next"]
    assert link.startswith("https://dating.example.com/api/v1/blocks/?")


@pytest.fixture
def start(town, settings, tmp_path):
    """Starts with a secret key on a machine, and gives the hash key. The service has run with OLD on `first`."""

    def with_key(secret, machine="first"):
        settings.DATA_DIR = tmp_path / machine
        settings.DATA_DIR.mkdir(exist_ok=True)
        settings.SECRET_KEY = secret
        settings.HASH_KEY = os.environ.get("CMB_HASH_KEY", secret)
        hash_key.settle()
        return settings.HASH_KEY

    with_key(OLD)
    person()
    return with_key


def test_a_new_secret_key_leaves_the_hash_key(start):
    assert start(NEW) == OLD


def test_a_machine_that_never_had_the_old_key_asks_for_it(start, monkeypatch, settings):
    with pytest.raises(ImproperlyConfigured, match="Set CMB_HASH_KEY"):
        start(NEW, "second")
    monkeypatch.setenv("CMB_HASH_KEY", OLD)
    assert start(NEW, "second") == OLD
    assert not list(settings.DATA_DIR.iterdir())


def test_a_wrong_hash_key_is_refused_until_it_is_accepted(start, monkeypatch):
    monkeypatch.setenv("CMB_HASH_KEY", NEW)
    with pytest.raises(ImproperlyConfigured, match="another key"):
        start(OLD)
    call_command("accept_hash_key")
    assert start(OLD) == NEW


def test_an_upgrade_with_two_possible_keys_asks_which(start, settings):
    HashKeyRecord.objects.all().delete()
    (settings.DATA_DIR / "secret_key").write_text(OLD)
    with pytest.raises(ImproperlyConfigured, match="which of them"):
        start(NEW)
    assert (start(OLD), start(NEW)) == (OLD, OLD)


def test_a_redis_user_without_channels_is_refused(redis, settings, monkeypatch):
    if settings.CLUSTER_PORT:
        pytest.skip("Each node has its own users.")
    redis.execute_command("ACL", "SETUSER", "app", "on", ">made-up", "~*", "+@all", "resetchannels")
    limited = connect(settings.REDIS_URL.replace("://", "://app:made-up@"), timeout=10)
    monkeypatch.setattr(checks, "get_client", lambda: limited)
    settings.EMBEDDED_REDIS_FOLDER = None
    try:
        with pytest.raises(ImproperlyConfigured, match="allchannels"):
            checks.require_usable_redis()
        redis.execute_command("ACL", "SETUSER", "app", "allchannels")
        assert checks.check_redis_user() == []
    finally:
        redis.acl_deluser("app")


def test_a_full_disk_is_not_ready(town, client, monkeypatch):
    monkeypatch.setattr("cmb.monitoring.probes.LEAST_FREE_BYTES", 2**62)
    reply = client.get("/readyz")
    assert (reply.status_code, reply.json()["disk"], client.get("/healthz").status_code) == (503, False, 200)


@pytest.mark.thorough
@pytest.mark.parametrize("variable", ["AWS_REGION", "AWS_DEFAULT_REGION"])
def test_s3_links_name_the_region(monkeypatch, variable):
    """Signing a link makes no request."""
    from cmb.s3_storage import S3Storage

    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
    monkeypatch.setenv(variable, "eu-south-2")
    link = S3Storage(bucket_name="pics", access_key="made-up", secret_key="made-up", signature_version="s3v4").url("a")
    assert link.startswith("https://pics.s3.eu-south-2.amazonaws.com/a?")
    assert "%2Feu-south-2%2Fs3" in link
