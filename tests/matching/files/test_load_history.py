import itertools
import random
from datetime import UTC, datetime

import pytest
from django.core.management import CommandError
from django.db import transaction

from cmb import events
from cmb.batch.batch import Batch
from matching.decisions.matches import end_match
from matching.decisions.models import Decision, Match, MatchSide, Verdict
from matching.decisions.services import decide, record_seen, undo_last_pass
from matching.files import pairs
from matching.people.models import Block, Profile
from matching.safety.blocks import block, lift_block

DECISIONS = "profile_id,candidate_id,decision,at\n"
MATCHES = "profile_id,other_id,at,ended_at\n"
BLOCKS = "profile_id,blocked_id\n"


def state():
    return (
        set(Decision.objects.values_list("viewer", "candidate", "verdict", "awaiting")),
        {(match.low_id, match.high_id, match.ended_at is None) for match in Match.objects.all()},
        set(MatchSide.objects.values_list("owner", "other")),
        set(Block.objects.values_list("blocker", "blocked")),
    )


def state_after(action):
    with transaction.atomic():
        action()
        reached = state()
        transaction.set_rollback(True)
    return reached


@pytest.fixture
def small_chunks(monkeypatch):
    chunks = Batch.chunks
    monkeypatch.setattr(Batch, "chunks", lambda batch, query, **options: chunks(batch, query, 4, **options))


@pytest.mark.thorough
@pytest.mark.parametrize("seed", range(4))
def test_loading_decisions_equals_making_them(seed, load, keys, small_chunks):
    chance = random.Random(seed)
    rows = [(*pair, chance.choice(["like", "like", "pass", "seen"])) for pair in itertools.permutations(keys, 2)]
    chance.shuffle(rows)
    live, loaded = rows[:8], rows[8:26]

    def make(rows):
        for one, other, word in rows:
            if word == "seen":
                record_seen(keys[one], {keys[other]: 0})
            else:
                decide(keys[one], keys[other], Verdict[word.upper()])

    make(live + [(one, other, "seen") for one, other, _ in loaded[:5]])
    expected = state_after(lambda: make(loaded))
    for _ in range(2):
        load("decisions", DECISIONS + "".join(",".join(row) + ",\n" for row in loaded))
        assert state() == expected


def test_a_killed_load_is_finished_by_running_it_again(load, keys, small_chunks, monkeypatch):
    text = DECISIONS + "".join(f"{one},{other},like,\n" for one, other in itertools.permutations(keys, 2))
    expected = state_after(lambda: load("decisions", text))
    calls, add_matches = itertools.count(), pairs.add_matches

    def die_in_the_fourth_chunk(times):
        if next(calls) == 3:
            raise KeyboardInterrupt
        return add_matches(times)

    monkeypatch.setattr(pairs, "add_matches", die_in_the_fourth_chunk)
    with pytest.raises(KeyboardInterrupt):
        load("decisions", text)
    assert Decision.objects.count() == 12
    load("decisions", text)
    assert state() == expected


def test_an_event_log_keeps_the_last_decision(load, run, keys):
    rows = "a,b,seen,2025-01-01\na,b,pass,2025-01-02\na,b,like,2025-01-03\na,b,seen,2025-01-04\nb,a,like,2025-01-02\n"
    load("decisions", DECISIONS + rows)
    assert Match.objects.get().created_at == datetime(2025, 1, 3, tzinfo=UTC)
    with pytest.raises(CommandError, match="3 of 4 rows"):
        load("decisions", DECISIONS + "a,c,like,\na,c,pass,\na,a,like,\na,d,like,\n")
    assert "line 2: has the same profile_id and candidate_id as line 3" in run.output


@pytest.mark.thorough
def test_reloads_undo_nothing_that_members_did(load, keys):
    a, b, c, d, e, f = keys.values()
    files = {
        "decisions": DECISIONS + "a,b,pass,\na,c,like,\nc,a,like,\na,f,seen,\n",
        "matches": MATCHES + "a,d,,\n",
        "blocks": BLOCKS + "a,e\n",
    }
    for kind, text in files.items():
        load(kind, text)
    assert undo_last_pass(a) == b
    end_match(a, c)
    block(d, a)
    lift_block(a, Profile.objects.get(pk=e).public_id)
    decide(a, f, Verdict.PASS)
    before = state()
    for kind, text in files.items():
        load(kind, text)
    load("matches", MATCHES + "a,c,,\nf,a,,\n")
    assert state() == before


def test_loading_matches_equals_making_them(load, keys):
    a, b, c, d, *_ = keys.values()
    decide(b, a, Verdict.LIKE)
    record_seen(a, {b: 0})

    def make():
        for one, other in ((a, b), (c, d), (d, c)):
            decide(one, other, Verdict.LIKE)
        end_match(c, d)

    expected = state_after(make)
    assert "2 created" in load("matches", MATCHES + "b,a,2025-01-01,\na,b,2025-01-01,\nc,d,2025-01-01,2025-02-01\n")
    assert state() == expected


@pytest.mark.thorough
@pytest.mark.parametrize("order", list(itertools.permutations(["decisions", "matches", "blocks"])))
def test_files_can_be_loaded_in_any_order(order, load, keys):
    likes = "".join(f"a,{other},like,\n{other},a,like,\n" for other in "bcd")
    files = {
        "decisions": DECISIONS + likes,
        "matches": MATCHES + "a,b,,\na,c,,\na,d,2025-01-01,2025-02-01\n",
        "blocks": BLOCKS + "c,a\n",
    }
    for kind in order:
        load(kind, files[kind])
    a, b, c, d, *_ = keys.values()
    assert state()[1:] == ({(a, b, True), (a, c, False), (a, d, False)}, {(a, b), (b, a)}, {(c, a)})


def test_imports_tell_nobody(load, keys, monkeypatch):
    heard = []
    monkeypatch.setattr(events, "publish_many", heard.extend)
    load("decisions", DECISIONS + "a,b,like,\nb,a,like,\n")
    load("matches", MATCHES + "c,d,,\n")
    assert (Match.objects.count(), heard) == (2, [])
