import pytest

from cmb.config import checks, environment


def found(check=checks.check_configuration):
    return [message.id for message in check()]


def test_defaults_pass_and_are_safe(settings):
    assert found() == found(checks.check_redis) == []
    assert len(settings.SECRET_KEY) >= 50
    assert (settings.DATA_DIR / "secret_key").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("read", "value"),
    [
        (environment.flag, "maybe"),
        (environment.redis_url, "localhost:6379"),
        (environment.web_url, "example.com"),
        (lambda name: environment.phone_country(name, "US"), "UK"),
    ],
)
def test_unusable_variable_is_named_with_a_hint(monkeypatch, read, value):
    monkeypatch.setattr(environment, "problems", [])
    monkeypatch.setenv("CMB_SOMETHING", value)
    read("CMB_SOMETHING")
    (message,) = checks.check_configuration()
    assert (message.id, "CMB_SOMETHING" in message.msg, message.hint.startswith("Set it to")) == (
        "cmb.E001",
        True,
        True,
    )


@pytest.mark.parametrize(
    "url", ["redis://localhost", "redis://:secret@127.0.0.1:6379/3", "rediss://h/0?db=5", "unix:///r.sock"]
)
def test_cache_never_shares_a_database_with_the_indexes(settings, url):
    settings.REDIS_URL, settings.CACHE_URL = url, environment.with_next_database(url)
    assert found() == []
    settings.CACHE_URL = url.replace("127.0.0.1", "localhost")
    assert found() == ["cmb.E003"]


def test_short_secret_key_is_refused(settings):
    settings.SECRET_KEY = "secret"
    assert found() == ["cmb.E004"]


def test_evicting_redis_is_refused(redis):
    redis.config_set("maxmemory-policy", "allkeys-lru")
    try:
        assert found(checks.check_redis) == ["cmb.E006"]
    finally:
        redis.config_set("maxmemory-policy", "noeviction")


def test_dead_redis_is_a_warning_and_leaves_the_server_in_service(town, client, redis_down):
    assert client.get("/readyz").status_code == 200
    with redis_down():
        assert found(checks.check_redis) == ["cmb.W001"]
        assert client.get("/healthz").status_code == 200
        assert [client.get(path).status_code for path in ("/readyz", "/readyz?all")] == [200, 503]
        assert client.get("/readyz").json() == {
            "status": "degraded",
            "database": True,
            "redis": False,
            "indexes": False,
            "disk": True,
        }
