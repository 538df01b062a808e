"""Random histories on real Redis, compared step by step with a plain model."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import Bundle, RuleBasedStateMachine, invariant, multiple, rule, run_state_machine_as_test

from cmb.queue.structure import Counts, Idle, PriorityQueue

ATTEMPTS = 3
LEASE = timedelta(seconds=10)
MICROSECOND = timedelta(microseconds=1)

items = st.sampled_from("abcd")
durations = st.sampled_from([0, 0, 4, 11, 30]).map(lambda seconds: timedelta(seconds=seconds))


@dataclass
class Out:
    until: datetime
    attempts: int
    token: str | None


class Model:
    def __init__(self):
        self.waiting, self.backlog, self.out, self.dead = {}, {}, {}, set()

    def enqueue(self, item, priority, due):
        if item in self.out and not self.out[item].token:
            self.out[item].until = min(self.out[item].until, due)
            return
        place = self.backlog if item in self.out else self.waiting
        twin_priority, twin_due = place.get(item, (priority, due))
        place[item] = max(priority, twin_priority), min(due, twin_due)

    def checkout(self, now, limit, token):
        for until, item in sorted((out.until, item) for item, out in self.out.items()):
            if until <= now and self.out[item].attempts >= ATTEMPTS:
                self.leave(item, dead=True)
            elif until <= now:
                self.out[item] = Out(now + LEASE, self.out[item].attempts + 1, token)
                return [item]
        due = sorted((-priority, due, item) for item, (priority, due) in self.waiting.items() if due <= now)[:limit]
        for *_, item in due:
            del self.waiting[item]
            self.out[item] = Out(now + LEASE, 1, token)
        return [item for *_, item in due]

    def held(self, lease):
        return [item for item in lease.items if item in self.out and self.out[item].token == lease.token]

    def leave(self, item, *, dead):
        del self.out[item]
        (self.dead.add if dead else self.dead.discard)(item)
        if item in self.backlog:
            self.enqueue(item, *self.backlog.pop(item))

    def times(self):
        return [due for _, due in self.waiting.values()] + [out.until for out in self.out.values()]

    def counts(self, now):
        due = sum(due <= now for _, due in self.waiting.values())
        leased = sum(bool(out.token) for out in self.out.values())
        oldest_wait = now - min([now, *self.times()])
        return Counts(due, len(self.waiting) - due, leased, len(self.out) - leased, len(self.dead), oldest_wait)


class History(RuleBasedStateMachine):
    leases = Bundle("leases")

    def __init__(self, redis, clock):
        super().__init__()
        redis.flushdb()
        clock.set(datetime(2030, 1, 1, tzinfo=UTC))
        self.queue, self.model, self.clock = PriorityQueue(redis, "model"), Model(), clock

    @rule(entries=st.dictionaries(items, st.sampled_from([-1, 0, 0.5, 1e18]), min_size=1), delay=durations)
    def enqueue(self, entries, delay):
        self.queue.enqueue(entries, delay=delay)
        for index, (item, priority) in enumerate(entries.items()):
            self.model.enqueue(item, priority, self.clock.now + delay + index * MICROSECOND)

    @rule(target=leases, limit=st.integers(1, 3))
    def checkout(self, limit):
        return self.checkout_after(limit, None)

    @rule(target=leases, limit=st.integers(1, 3), finished=leases)
    def checkout_after(self, limit, finished):
        for item in self.model.held(finished) if finished else []:
            self.model.leave(item, dead=False)
        got = self.queue.checkout(limit=limit, lease=LEASE, attempts=ATTEMPTS, finished=finished)
        expected = self.model.checkout(self.clock.now, limit, getattr(got, "token", None))
        if not expected:
            waits = [(time - self.clock.now).total_seconds() for time in self.model.times()]
            assert got == Idle(min(waits, default=math.inf))
            return multiple()
        assert (got.items, got.attempt) == (expected, self.model.out[expected[0]].attempts)
        return multiple(got, got.of(got.items[:1]))

    @rule(lease=leases, dead=st.booleans())
    def remove_or_bury(self, lease, dead):
        held = self.model.held(lease)
        assert (self.queue.bury(lease, "boom") if dead else self.queue.remove(lease)) == len(held)
        for item in held:
            self.model.leave(item, dead=dead)

    @rule(lease=leases)
    def renew(self, lease):
        held = self.model.held(lease)
        assert self.queue.renew(lease, LEASE) == len(held)
        for item in held:
            self.model.out[item].until = self.clock.now + LEASE

    @rule(lease=leases, backoff=durations, counted=st.booleans())
    def release(self, lease, backoff, counted):
        held = self.model.held(lease)
        assert self.queue.release(lease, backoff, counted=counted) == len(held)
        for item in held:
            self.model.out[item] = Out(self.clock.now + backoff, self.model.out[item].attempts - (not counted), None)

    @rule(item=items, again=st.booleans())
    def settle_dead(self, item, again):
        was_dead = item in self.model.dead
        assert (self.queue.retry_dead if again else self.queue.discard_dead)([item, item]) == was_dead
        self.model.dead.discard(item)
        if was_dead and again:
            self.model.enqueue(item, 0, self.clock.now)

    @rule(seconds=st.sampled_from([5, 12]))
    def wait(self, seconds):
        self.clock.advance(seconds=seconds)

    @invariant()
    def agrees(self):
        self.clock.advance(milliseconds=1)
        assert self.queue.counts() == self.model.counts(self.clock.now)
        assert {letter.item for letter in self.queue.dead_letters()} == self.model.dead


@pytest.mark.thorough
def test_the_queue_behaves_as_the_model(redis, clock):
    limits = settings(max_examples=60, stateful_step_count=60, deadline=None, derandomize=True, database=None)
    run_state_machine_as_test(lambda: History(redis, clock), settings=limits)
