"""A member who has used every feature leaves, and SQL, Redis and storage are searched for what is left."""

import re

import pytest
from django.apps import apps
from django.core.files.storage import FileSystemStorage
from django.db import connection

from cmb import personal_data
from cmb.errors import NotFoundError
from cmb.queue.worker import run_until_empty
from cmb.redis.client import connect, get_client
from matching.accounts import jobs
from matching.accounts.models import ProviderLink
from matching.feed.models import Recommender
from matching.feed.recommendations import Recommendations
from matching.people.geo import GeoIndex
from matching.people.models import Profile
from matching.people.services import update_profile
from matching.safety.models import Report
from tests.matching.accounts.visitor import sign_in, ticket, works
from tests.matching.people.pictures import picture, upload
from tests.people import crowd, person
from tests.raffles.making import enter, open_raffle

pytestmark = pytest.mark.usefixtures("town")

# All the text of and about the leaver has this in it.
TELLTALE = "zebulon"
EMAIL = f"{TELLTALE}@example.com"
# The rows that may still point at the blank profile, as "What is kept" in docs/api.md lists them.
KEPT = {
    "people.IdentityHash.profile",
    "people.Block.blocker",
    "people.Block.blocked",
    "raffles.Entrant.former_profile",
    "contacts.ContactList.profile",
    "decisions.Decision.candidate",
    "decisions.Match.low",
    "decisions.Match.high",
    "safety.Report.reporter",
    "safety.Report.reported",
    "safety.Sanction.profile",
    "safety.SealedRecord.member",
}


@pytest.fixture
def cast(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path
    partner, admirer, passed, blocked = crowd(4)
    leaver = person(
        id=7654321, name=TELLTALE, email=EMAIL, external_id=f"{TELLTALE}-1", bio=f"I am {TELLTALE}", km_north=9, age=43
    )
    leaver.change(prompts=[{"question": "Who?", "answer": TELLTALE}], timezone="Pacific/Chatham", country="NZ")
    ProviderLink.objects.create(profile=leaver.profile, provider="apple", subject=TELLTALE)
    Profile.objects.filter(pk=leaver.pk).update(password_hash=TELLTALE)
    assert upload(leaver, picture()).status_code == 201
    assert leaver.request("put", "contacts/", {"contacts": ["+1 212 555 0123"]}).status_code == 200
    push = {"service": "apns", "token": TELLTALE}
    assert leaver.request("put", "notifications/push-token/", push).status_code < 300
    Recommendations(get_client(), Recommender.objects.create(name="model").pk).replace([(leaver.pk, [partner.pk])])
    open_raffle()
    assert enter(leaver).status_code == 201
    assert len(leaver.feed()) == 4
    assert leaver.id in blocked.feed()

    admirer.like(leaver, note=f"Hello {TELLTALE}")
    passed.like(leaver, note=f"Hi {TELLTALE}")
    leaver.decide(passed, "pass")
    leaver.block(blocked)
    leaver.like(partner, note=f"{TELLTALE} here")
    match = partner.like(leaver, note=f"Dear {TELLTALE}")["id"]
    for one in (leaver, partner):
        assert one.post(f"matches/{match}/messages/", {"text": TELLTALE, "client_id": "1"}).status_code == 201
    run_until_empty()
    ticket(EMAIL)
    sign_in(EMAIL, "a wrong password")
    return leaver, partner, admirer


def tables_with(*needles):
    found = set()
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT * FROM "{table}"')
            content = str(cursor.fetchall())
            if any(needle in content for needle in needles):
                found.add(table)
    return found


def pointing_at(profile_id):
    return {
        f"{model._meta.label}.{field.name}"
        for model in apps.get_models()
        for field in model._meta.fields
        if field.related_model is Profile and model.objects.filter(**{field.name: profile_id}).exists()
    }


def keys_with(settings, *needles):
    """Keys, in both databases, with one of these in their name or their value."""
    readers = {
        b"string": lambda client, key: [client.get(key)],
        b"hash": lambda client, key: [part for pair in client.hgetall(key).items() for part in pair],
        b"set": lambda client, key: client.smembers(key),
        b"zset": lambda client, key: client.zrange(key, 0, -1),
        b"list": lambda client, key: client.lrange(key, 0, -1),
    }
    return {
        key.decode()
        for client in (get_client(), connect(settings.CACHE_URL))
        for key in client.scan_iter()
        if any(needle in b" ".join([key, *readers[client.type(key)](client, key)]) for needle in needles)
    }


def erase_and_wait(leaver):
    assert leaver.request("delete", "account/").status_code == 202
    jobs.erase_again.enqueue(str(leaver.pk))
    run_until_empty()


def test_nothing_personal_is_left(cast, settings, tmp_path):
    leaver, *_ = cast
    row = Profile.objects.get(pk=leaver.pk)
    texts = [TELLTALE, row.photo_keys, row.timezone]
    record = GeoIndex(get_client()).traits_of([leaver.pk]).tobytes()
    in_redis = [*(text.encode() for text in texts), record]
    own_keys = re.compile(rf"\b{leaver.pk}\b")
    assert len(tables_with(*texts)) >= 7
    assert len(pointing_at(leaver.pk) - KEPT) >= 8
    assert len(keys_with(settings, *in_redis)) >= 2
    assert len(list(filter(own_keys.search, keys_with(settings, b"")))) >= 5
    assert len(list(tmp_path.rglob("*.jpg"))) == 2

    erase_and_wait(leaver)

    assert tables_with(*texts) == set()
    assert pointing_at(leaver.pk) <= KEPT
    assert keys_with(settings, *in_redis) == set()
    assert list(filter(own_keys.search, keys_with(settings, b""))) == []
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


def test_one_deleted_profile_is_like_another(cast):
    leaver, *_ = cast
    other = person("man", seeks=["woman"], min_age=25, max_distance_km=7, as_loaded=True)
    for one in (leaver, other):
        erase_and_wait(one)
    first, second = Profile.objects.filter(status="deleted").values()
    assert {name for name in first if first[name] != second[name]} == {"id", "public_id", "external_id"}


def test_a_reports_evidence_is_all_the_text_that_stays(cast):
    leaver, partner, _ = cast
    assert partner.post("reports/", {"profile": leaver.id, "reason": "scam"}).status_code == 201
    erase_and_wait(leaver)
    assert tables_with(TELLTALE) == {"safety_report"}
    assert Report.objects.get().evidence["profile"]["prompts"] == [{"question": "Who?", "answer": TELLTALE}]


def test_the_member_is_gone_at_once_even_with_redis_down(cast, client, redis_down):
    leaver, partner, _ = cast
    [photo], newcomer = leaver.get("me/")["photos"], person()
    assert leaver.id in newcomer.feed()
    with redis_down():
        assert leaver.request("delete", "account/").status_code == 202
    assert not works(leaver.token)
    assert leaver.id not in newcomer.feed()
    assert partner.get("matches/")["results"] == []
    assert client.get(photo["url"]).status_code == 404
    with pytest.raises(NotFoundError):
        update_profile(leaver.pk, bio="A request that was already on its way")


def test_a_failed_step_holds_up_no_other_and_is_tried_again(cast, monkeypatch, tmp_path):
    leaver, *_ = cast
    with monkeypatch.context() as patch:
        patch.setattr(FileSystemStorage, "delete", lambda *_: 1 / 0)
        leaver.request("delete", "account/")
        run_until_empty(["erasure"], strict=False)
    assert tables_with(TELLTALE) == {"people_profile"}
    jobs.erase.enqueue(str(leaver.pk))
    run_until_empty(["erasure"])
    assert (tables_with(TELLTALE), list(tmp_path.rglob("*.jpg"))) == (set(), [])


def test_the_export_has_my_data_and_no_secret_or_stranger(cast):
    leaver, partner, admirer = cast
    response = leaver.request("get", "account/export/")
    export = response.json()
    assert export.keys() == personal_data.EXPORTERS.keys()
    assert leaver.get("me/").items() <= export["profile"].items()
    assert [(one["decision"], one["note"]) for one in export["decisions"]] == [("pass", ""), ("like", "zebulon here")]
    assert [match["profile"] for match in export["matches"]] == [partner.id]
    assert [raffle["tickets"] for raffle in export["raffles"]] == [1]
    assert (export["contacts"], export["account"]["providers"][0]["provider"]) == ({"count": 1}, "apple")
    for secret in (admirer.id, "password_hash", "digest", leaver.token):
        assert secret not in response.content.decode()
