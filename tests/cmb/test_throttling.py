from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db.models import F
from redis import RedisError

from benchmarks.servers import wait_until
from cmb.errors import ThrottledError
from cmb.models import ThrottleWindow
from cmb.throttling import Throttle, client_address, drop_ended_windows

HOURLY = Throttle("test", 10, timedelta(hours=1))
DURABLE = Throttle("durable", 10, timedelta(hours=1), durable=True)


def allowed(throttle, who="ann@example.com"):
    try:
        throttle.spend(who)
    except ThrottledError:
        return False
    return True


def test_simultaneous_requests_get_exactly_the_limit():
    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(allowed, [HOURLY] * 200)) == 10
    assert allowed(HOURLY, "someone else")


def test_a_refusal_says_how_long_to_wait_and_does_not_lengthen_it(redis):
    for _ in range(10):
        HOURLY.spend("ann@example.com")
    (key,) = redis.keys("throttle:*")
    assert b"ann" not in key
    redis.expire(key, 600)
    with pytest.raises(ThrottledError) as refusal:
        HOURLY.spend("ann@example.com")
    assert 500 < refusal.value.retry_after <= 600


def test_the_window_ends():
    brief = Throttle("brief", 1, timedelta(milliseconds=50))
    brief.spend("ann@example.com")
    wait_until(lambda: allowed(brief), "the next window")


def test_with_redis_down_a_limit_holds_and_one_on_guessing_refuses(db, redis_down):
    with redis_down():
        assert sum(allowed(HOURLY) for _ in range(60)) == 10
        assert allowed(HOURLY, "someone else")
        with pytest.raises(RedisError):
            Throttle("passwords", 10, timedelta(hours=1), guards_a_secret=True).spend("ann")


def test_a_durable_limit_has_one_window_whatever_happens_to_redis(db, redis, redis_down):
    assert sum(allowed(DURABLE) for _ in range(6)) == 6
    redis.flushall()
    with redis_down():
        assert sum(allowed(DURABLE) for _ in range(6)) == 4
    with pytest.raises(ThrottledError) as refusal:
        DURABLE.spend("ann@example.com")
    assert 3500 < refusal.value.retry_after <= 3600
    DURABLE.reset("ann@example.com")
    assert allowed(DURABLE)


def test_a_window_in_sql_ends_and_is_dropped(db):
    for who in ("ann", "bea", "cat"):
        assert sum(allowed(DURABLE, who) for _ in range(11)) == 10
    ThrottleWindow.objects.update(ends=F("ends") - 3_600_000)
    assert sum(allowed(DURABLE, "ann") for _ in range(11)) == 10
    drop_ended_windows()
    assert (ThrottleWindow.objects.count(), allowed(DURABLE, "ann")) == (1, False)


@pytest.mark.parametrize(
    ("proxies", "forwarded", "peer", "expected"),
    [
        (0, "198.51.100.1", "203.0.113.9", "203.0.113.9"),
        (1, "198.51.100.1, 203.0.113.9", "192.0.2.1", "203.0.113.9"),
        (2, "198.51.100.1,203.0.113.9,192.0.2.2", "192.0.2.1", "203.0.113.9"),
        (1, "203.0.113.9:51234", "192.0.2.1", "203.0.113.9"),
        (1, "[2001:db8::1]:51234", "192.0.2.1", "2001:db8::/64"),
        (1, "", "192.0.2.1", "192.0.2.1"),
        (3, "198.51.100.1", "192.0.2.1", "192.0.2.1"),
        (1, "anything at all", "192.0.2.1", "192.0.2.1"),
        (0, "", "2001:db8::aaaa:1", "2001:db8::/64"),
        (0, "", "::ffff:203.0.113.9", "203.0.113.9"),
    ],
)
def test_only_trusted_proxies_are_believed(rf, settings, proxies, forwarded, peer, expected):
    settings.TRUSTED_PROXIES = proxies
    assert client_address(rf.get("/", HTTP_X_FORWARDED_FOR=forwarded, REMOTE_ADDR=peer)) == expected
