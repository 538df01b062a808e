import math
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from redis import RedisCluster
from redis.crc import key_slot
from redis.exceptions import OutOfMemoryError

from benchmarks.servers import free_port, redis_server, wait_until
from cmb.queue.structure import MAX_BATCH, WAKE_CHANNEL, Counts, Idle, PriorityQueue
from cmb.redis.client import connect

MINUTE = timedelta(minutes=1)


@pytest.fixture
def queue(redis):
    return PriorityQueue(redis, "test")


def take(queue, limit=1, attempts=3, **options):
    return queue.checkout(limit=limit, lease=MINUTE, attempts=attempts, **options)


def test_the_most_urgent_leaves_first_and_equals_leave_in_order(queue):
    queue.enqueue({"z": 0, "y": 0, "low": -1})
    queue.enqueue({"a": 0, "high": np.float32(0.5), "higher": 0.5 + 2**-52})
    assert take(queue, 10).items == ["higher", "high", "z", "y", "a", "low"]


def test_an_urgent_item_does_not_wait_behind_its_scheduled_twin(queue):
    queue.enqueue({"twin": 9}, delay=timedelta(days=1))
    queue.enqueue({"other": 5, "twin": 1})
    assert take(queue, 10).items == ["twin", "other"]
    assert queue.counts() == Counts(leased=2)


def test_an_urgent_item_does_not_wait_for_its_twin_to_back_off(queue):
    queue.enqueue({"a": 0})
    queue.release(take(queue), timedelta(hours=1))
    queue.enqueue({"a": 0})
    assert take(queue).items == ["a"]


def test_a_worker_whose_lease_ran_out_cannot_touch_the_next_owners_item(queue, clock):
    queue.enqueue({"a": 0})
    stale = take(queue)
    clock.advance(minutes=2)
    fresh = take(queue)
    changed = [queue.remove(stale), queue.renew(stale, MINUTE), queue.release(stale, MINUTE), queue.bury(stale, "")]
    assert changed == [0, 0, 0, 0]
    assert (fresh.attempt, queue.remove(fresh)) == (2, 1)


def test_a_lease_from_before_redis_was_emptied_is_stale(queue, redis):
    queue.enqueue({"a": 0})
    stale = take(queue)
    redis.flushall()
    redis.script_flush()
    queue.enqueue({"a": 0})
    take(queue)
    assert queue.remove(stale) == 0


def test_a_repeated_remove_does_not_eat_the_backlog_entry(queue):
    queue.enqueue({"a": 0})
    first = take(queue)
    queue.enqueue({"a": 0})
    queue.enqueue({"a": 0})
    assert isinstance(take(queue), Idle)
    assert (queue.remove(first), queue.remove(first)) == (1, 0)
    second = take(queue, finished=first)
    assert (second.items, queue.remove(first)) == (["a"], 0)
    assert take(queue, finished=second) == Idle(math.inf)


def test_an_item_that_kills_its_workers_dies_alone(queue, clock):
    queue.enqueue({"killer": 0, "a": 0, "b": 0})
    take(queue, 3)
    done = []
    for _ in range(3):
        clock.advance(minutes=2)
        while not isinstance(lease := take(queue, 3), Idle):
            if "killer" not in lease.items:
                queue.remove(lease)
                done += lease.items
    [letter] = queue.dead_letters()
    assert (done, letter.item) == (["a", "b"], "killer")
    assert "attempt 3" in letter.traceback
    assert queue.counts() == Counts(dead=1)


def test_priority_holds_when_more_falls_due_than_one_script_moves(queue, clock):
    queue.enqueue({str(number): number for number in range(9_000)}, delay=MINUTE)
    assert take(queue) == Idle(60)
    clock.advance(minutes=2)
    assert take(queue, 10_000).items == [str(8_999 - index) for index in range(MAX_BATCH)]


def test_finished_work_leaves_no_keys_and_all_keys_share_a_slot(queue, redis):
    queue.enqueue({"a": 0, "b": 0, "c": 0})
    queue.enqueue({"d": 0}, delay=MINUTE)
    queue.bury(take(queue), "boom")
    lease = take(queue)
    queue.enqueue({"b": 0})
    assert len({key_slot(key) for key in redis.scan_iter()}) == 1
    queue.enqueue({"a": 0, "d": 0})
    queue.remove(take(queue, 10, finished=lease))
    assert redis.keys() == []


def test_every_dead_item_is_kept_but_only_a_thousand_tracebacks(queue):
    queue.enqueue({f"{number:04}": 0 for number in range(1_200)})
    while not isinstance(lease := take(queue, 100), Idle):
        queue.bury(lease, "boom \udc80")
    letters = queue.dead_letters(0, 2_000)
    assert [bool(letter.traceback) for letter in letters] == [True] * 1_000 + [False] * 200


def test_any_text_is_an_item(queue):
    items = ["", " ", "a b", "007", "1e3", "\0", "línea\n💘", "{x}"]
    queue.enqueue(dict.fromkeys(items, 0), at=datetime(1900, 1, 1, tzinfo=UTC))
    lease = take(queue, 10)
    queue.enqueue(dict.fromkeys(items, 0))
    assert lease.items == take(queue, 10, finished=lease).items == items


def test_only_news_for_a_sleeping_worker_is_published(queue, redis):
    with redis.pubsub() as subscription:
        subscription.subscribe(WAKE_CHANNEL)
        subscription.get_message(timeout=30)

        def wakes(item, **timing):
            queue.enqueue({item: 0}, **timing)
            redis.publish(WAKE_CHANNEL, "end")
            return len(list(iter(lambda: subscription.get_message(timeout=30)["data"], b"end")))

        assert [wakes("a"), wakes("b")] == [1, 0]
        assert [wakes("c", delay=2 * MINUTE), wakes("d", delay=3 * MINUTE), wakes("e", delay=MINUTE)] == [1, 0, 1]


@pytest.mark.parametrize(
    ("entries", "timing", "message"),
    [
        ({7: 0}, {}, "is text"),
        ({"a": math.nan}, {}, "finite"),
        ({"a" * 70_000: 0}, {}, "at most"),
        ({}, {"at": datetime.fromisoformat("2030-01-01")}, "time zone"),
        ({}, {"at": datetime(9999, 1, 1, tzinfo=UTC)}, "Too far"),
        ({}, {"at": datetime(2030, 1, 1, tzinfo=UTC), "delay": MINUTE}, "not both"),
    ],
)
def test_bad_input_is_refused_whole(queue, redis, entries, timing, message):
    with pytest.raises((TypeError, ValueError), match=message):
        queue.enqueue(dict.fromkeys(map(str, range(600)), 0) | entries, **timing)
    assert redis.keys() == []


def test_a_full_redis_refuses_new_items_and_can_be_drained():
    with redis_server() as url:
        queue = PriorityQueue(connect(url, timeout=30), "test")
        queue.enqueue({"a": 0, "b": 0})
        queue.client.config_set("maxmemory", 1)
        with pytest.raises(OutOfMemoryError):
            queue.enqueue({"c": 0})
        lease = take(queue, 2)
        assert (queue.renew(lease, MINUTE), queue.release(lease, timedelta(0))) == (2, 2)
        queue.remove(take(queue, finished=take(queue)))
        assert queue.counts() == Counts()


@pytest.mark.cluster
def test_every_operation_runs_on_a_cluster():
    with redis_server("--cluster-enabled", "yes", "--cluster-port", str(free_port())) as url:
        node = connect(url, timeout=30)
        node.execute_command("CLUSTER ADDSLOTSRANGE", 0, 16_383)
        wait_until(lambda: node.cluster("info")["cluster_state"] == "ok", "the cluster")
        queue = PriorityQueue(RedisCluster.from_url(url, protocol=2), "test")
        queue.enqueue({"a": 2, "b": 1})
        queue.tick("c", MINUTE, timedelta(0))
        lease = take(queue, 3)
        assert (queue.renew(lease, MINUTE), queue.under_way(["a", "z"])) == (3, {"a"})
        queue.remove(lease.of(["a"]))
        queue.release(lease.of(["b"]), MINUTE)
        queue.bury(lease, "boom")
        assert [letter.item for letter in queue.dead_letters()] == ["c"]
        assert (queue.retry_dead(["c"]), take(queue).items) == (1, ["c"])
        assert queue.counts() == Counts(leased=1, retrying=1)
