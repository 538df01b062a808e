"""The draw against a second implementation, which follows raffles/draw/specification.md step by step."""

import hashlib
import hmac
import json
import os
import random
import re
import subprocess
import sys
from datetime import timedelta
from io import StringIO
from pathlib import Path

import msgspec
import pytest
from django.core.management import CommandError, call_command

from benchmarks.raffles import fairness
from benchmarks.servers import free_port
from raffles.draw import drand
from raffles.draw.errors import InvalidDraw
from raffles.draw.manifest import read_manifest
from raffles.draw.order import below, draw_order, holders, seed_of
from raffles.draw.record import REASONS, compute, verify
from raffles.draw.sources import PublicEvent
from raffles.models import Reason
from tests.raffles.making import RANDOMNESS, ROUND, SIGNATURE

SPECIFICATION = (Path(__file__).parents[2] / "raffles/draw/specification.md").read_text(encoding="utf-8")
VECTOR = json.loads(re.search(r"```json\n(.*?)```", SPECIFICATION, re.DOTALL)[1])
HEAD = VECTOR["manifest"].splitlines(keepends=True)[0]


def by_the_book(manifest, value):
    head, *lines = manifest.removesuffix("\n").split("\n")
    terms, left = json.loads(head), [(line[:16], int(line[17:])) for line in lines]
    seed = hashlib.sha256(f"cmb-draw-1\n{hashlib.sha256(manifest.encode()).hexdigest()}\n{value}".encode()).digest()
    order, counter = [], 0
    while left and len(order) < terms["winners"] + terms["alternates"]:
        total = sum(weight for _, weight in left)
        number = int(hmac.new(seed, counter.to_bytes(8, "big"), "sha256").hexdigest()[:16], 16)
        counter += 1
        if number < 2**64 - 2**64 % total:
            tickets = [line for line in left for _ in range(line[1])]
            order.append(tickets[number % total][0])
            left.remove(tickets[number % total])
    return order


def test_the_documented_vector():
    record, _ = verify(json.dumps(VECTOR))
    assert (record.order, record.assurance) == (by_the_book(VECTOR["manifest"], SIGNATURE), "provably fair")


@pytest.mark.parametrize("size", [0, 1, 2, 3, 7, 8, 9, 64, 150])
def test_orders_agree_with_the_book(size):
    chance = random.Random(size)
    lines = sorted(f"{chance.getrandbits(64):016x},{chance.randint(1, 25)}\n" for _ in range(size))
    manifest = HEAD.replace('"winners":2', '"winners":100') + "".join(lines)
    for value in "abc":
        seed = seed_of(hashlib.sha256(manifest.encode()).hexdigest(), value)
        assert draw_order(read_manifest(manifest.encode()), seed) == by_the_book(manifest, value)


def test_numbers_past_the_last_whole_multiple_are_thrown_away():
    assert below(10, iter([2**64 - 1, 2**64 - 6, 2**64 - 7])) == 9


def test_removals_pass_each_prize_down_the_alternates():
    assert holders("abcde", 2, "") == ["a", "b"]
    assert holders("abcde", 2, "cbxa") == ["e", "d"]
    assert holders("abcde", 2, "bcdea") == [None, None]


def test_drand_signatures():
    assert hashlib.sha256(bytes.fromhex(SIGNATURE)).hexdigest() == RANDOMNESS
    assert drand.is_signature_of(ROUND, SIGNATURE)
    assert not drand.is_signature_of(ROUND + 1, SIGNATURE)
    negated, infinity = "9" + SIGNATURE[1:], "c" + "0" * 95
    assert not any(
        drand.is_signature_of(ROUND, one) for one in (negated, infinity, SIGNATURE.upper(), SIGNATURE + "00", "")
    )
    due = drand.time_of(ROUND)
    assert [drand.first_round_from(due + timedelta(seconds=gap)) for gap in (-2, 0, 0.1)] == [ROUND, ROUND, ROUND + 1]


def test_a_typed_value_has_one_spelling():
    read = PublicEvent("A lottery", drand.time_of(1)).read
    assert {read(typed) for typed in ("4 15 23 0", "00; 23,15 - 04", "\uff14 15 23 0")} == {"0 4 15 23"}


@pytest.mark.parametrize(
    "change",
    [
        {"manifest": VECTOR["manifest"].replace(",25\n", ",26\n")},
        {"order": VECTOR["order"][::-1]},
        {"holders": VECTOR["order"][:2]},
        {"removals": []},
        {"seed": "0" * 64},
        {"value": RANDOMNESS},
        {"published_at": "2023-08-23T16:00:00Z"},
        {"published_at": "2020-01-01T00:00:00Z"},
        {"winner": "me"},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_changed_record_is_not_valid(change):
    with pytest.raises(InvalidDraw):
        verify(json.dumps(VECTOR | change))


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        (HEAD + f"{'a' * 16},1\n" * 2, "repeat"),
        (HEAD + f"{'b' * 16},1\n{'a' * 16},1\n", "ascending"),
        (HEAD + f"{'a' * 16},1\n{'b' * 16},0\n", "Line 3"),
        (HEAD + f"{'a' * 16},1", "Line 2"),
        (HEAD.replace(drand.CHAIN, "0" * 64), "other than quicknet"),
        (HEAD.replace('"round":1000', '"round":2'), "after the close"),
        ("[" * 100_000, "first line"),
    ],
    ids=range(7),
)
def test_a_manifest_that_breaks_the_rules(manifest, message):
    with pytest.raises(InvalidDraw, match=message):
        compute(manifest.encode(), drand.time_of(ROUND), SIGNATURE, [])


@pytest.mark.thorough
def test_verify_draw_needs_no_database_and_no_redis(tmp_path):
    nowhere = f"127.0.0.1:{free_port()}"
    servers = {"DATABASE_URL": f"postgres://cmb@{nowhere}/cmb", "REDIS_URL": f"redis://{nowhere}"}
    environment = os.environ | servers | {"CMB_DATA_DIR": str(tmp_path), "DJANGO_SETTINGS_MODULE": "cmb.settings"}
    command = [sys.executable, "-m", "cmb", "verify_draw", "-", "--line", "e" * 16]
    command += ["--sha256", VECTOR["manifest_sha256"]]
    done = subprocess.run(command, input=json.dumps(VECTOR), env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert all(text in done.stdout for text in ("provably fair", f"Prize 1: {VECTOR['holders'][0]}", "with weight 25"))


def test_verify_draw_takes_a_resaved_file_and_compares_a_noted_hash(tmp_path):
    path = tmp_path / "record.json"
    path.write_text(msgspec.json.format(json.dumps(VECTOR)), encoding="utf-8-sig", newline="\r\n")
    call_command("verify_draw", path, sha256=VECTOR["manifest_sha256"].upper(), stdout=StringIO())
    with pytest.raises(CommandError, match="NOT VALID"):
        call_command("verify_draw", path, sha256="0" * 64)
    with pytest.raises(CommandError, match="not in its manifest"):
        call_command("verify_draw", path, line="0" * 16)


@pytest.mark.thorough
@pytest.mark.parametrize("test", [fairness.picks, fairness.draws])
def test_chi_square_passes_and_a_planted_off_by_one_fails(test):
    assert test() > fairness.SIGNIFICANCE > test(planted=True)


@pytest.mark.parametrize(
    ("pseudonym", "reason", "message"),
    [
        ("0", "fraud", "not in the manifest"),
        ("c", "whim", "unknown reason"),
        ("b", "fraud", "twice"),
        ("c", "unclaimed", "held none"),
    ],
)
def test_a_removal_that_cannot_have_happened(pseudonym, reason, message):
    removal = {"pseudonym": pseudonym * 16, "at": "2023-09-01T00:00:00Z", "reason": reason}
    with pytest.raises(InvalidDraw, match=message):
        verify(json.dumps(VECTOR | {"removals": [*VECTOR["removals"], removal]}))


def test_the_verifier_knows_every_reason():
    assert set(Reason.values) == REASONS


def test_the_public_verifier_runs_alone_and_an_earlier_record_exposes_emptied_removals(client, tmp_path):
    assert client.get("/draws/specification.txt").text == SPECIFICATION
    assert "/draws/verify_draw.zip" in client.get("/draws/verifier/").text
    (tmp_path / "v.zip").write_bytes(client.get("/draws/verify_draw.zip").content)
    (tmp_path / "old").write_text(json.dumps(VECTOR))
    (tmp_path / "new").write_text(json.dumps(VECTOR | {"removals": [], "holders": VECTOR["order"][:2]}))
    command = [sys.executable, "v.zip", "new", "--earlier", "old"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "changed or left out" in done.stderr) == (1, True), done.stderr
