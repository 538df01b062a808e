"""Run by the release: fills a service, and leaves work undone in its outbox and for each of its jobs."""

import json
import os
from pathlib import Path
from unittest import mock

from django.core.management import call_command
from django.test import Client
from django.utils import timezone

from cmb import outbox
from cmb.models import OutboxRow
from cmb.queue.registry import JOBS, EnqueuedJob
from cmb.queue.worker import run_until_empty
from crdt import get_store
from matching.accounts import leaving
from matching.decisions.models import Match, MatchSide
from matching.demo import seeding
from matching.feed.models import Recommender
from matching.learning.models import Version
from matching.people import tokens
from matching.people.models import Photo, Profile
from matching.safety import sanctions
from raffles.models import Award, Raffle

NOBODY = "999999"


def load(command, name, lines, *options):
    Path(name).write_text("\n".join(lines))
    call_command(command, name, *options)


def send(member, method, path, body=None):
    reply = getattr(client, method)(
        f"/api/v1/{path}", body, "application/json", headers={"Authorization": f"Bearer {token_of[member.pk]}"}
    )
    assert reply.status_code < 300, reply.content


JOBS["redis.mend"]()
with mock.patch.object(seeding, "train_now"):
    seeding.seed(150)
everyone = list(Profile.objects.filter(status="active").order_by("pk"))
members, (mover, erased, banned) = everyone[:4], everyone[-3:]
token_of = {one.pk: tokens.issue(one.pk) for one in [*members, mover]}
client = Client(headers={"Host": "localhost"})

os.chdir(os.environ["FACTS"].rpartition("/")[0])
scores = [
    f"{one.external_id},outside,{other.external_id},{other.pk % 17}" for one in members for other in everyone[4:60]
]
load("load_recommendations", "lists.csv", ["profile_id,model,candidate_id,score", *scores])
vectors = [json.dumps({"profile_id": one.external_id, "features": [1, one.pk % 7, one.pk / 9]}) for one in everyone]
load("load_vectors", "vectors.jsonl", vectors, "--model", "bios")
get_store().insert([("own", "kept", 2), ("own", "deleted", 1)])
get_store().delete([("own", "deleted", 3)])
matched = MatchSide.objects.filter(owner__in=members).earliest("pk")
send(matched.owner, "post", "blocks/", {"profile": matched.other.public_id})
sanctions.ban(banned.pk, by=None)
run_until_empty()

raffle, drawn = Raffle.objects.get(slug="coffee-for-a-year"), Raffle.objects.get(slug="concert-tickets")
version, match, member = Version.objects.get(), Match.objects.earliest("pk"), str(members[0].pk)
photo = Photo.objects.filter(profile__in=everyone[80:-4]).earliest("pk")
token_of[photo.profile_id] = tokens.issue(photo.profile_id)
with mock.patch.object(outbox, "_apply"):  # As if each process died right after its commit.
    send(mover, "patch", "me/", {"latitude": 48.85, "longitude": 2.35})
    send(mover, "put", "contacts/", {"contacts": ["friend@example.com"]})
    send(photo.profile, "delete", f"me/photos/{photo.key}/")
    leaving.erase_account(erased.pk)
    for topic, subject in {
        "profiles.loaded": f"1-{everyone[-1].pk}",
        "pass.undone": member,
        "match.made": match.pk,
        "vectors.went_live": version.pk,
        "vectors.rolled_back": version.pk,
        "vectors.table_released": "unused",
        "raffle.entries": f"{raffle.pk}:1:{NOBODY}",
        "raffle.frozen": drawn.pk,
    }.items():
        outbox.publish(topic, [subject])
assert set(OutboxRow.objects.values_list("topic", flat=True)) == set(outbox._effects)

items = {
    "accounts.erase": str(erased.pk),
    "accounts.erase_again": str(erased.pk),
    "accounts.send_code": NOBODY,
    "accounts.send_notice": NOBODY,
    "chat.drop_ended": NOBODY,
    "push.deliver": NOBODY,
    "feed.deal": member,
    "feed.free_model": str(Recommender.objects.count() + 1),
    "learning.train": "",
    "learning.rank_everyone": str(version.pk),
    "learning.refill": member,
    "learning.refill_for_noon": member,
    "learning.announce_noon": NOBODY,
    "figures.refresh": "",
    "figures.empty_feeds": f"{member} {timezone.now().date()} seen_everyone",
    "raffles.drop_set": f"{NOBODY}:1",
    "raffles.advance": str(raffle.pk),
    "raffles.index": f"{raffle.pk}:1:{NOBODY}",
    "raffles.rebuild": str(raffle.pk),
    "raffles.tell_winner": str(Award.objects.latest("pk").pk),
    "raffles.tell_line": str(raffle.entrants.earliest("pk").pk),
}
assert items.keys() == {name for name, job in JOBS.items() if isinstance(job, EnqueuedJob)}, list(JOBS)
for name, item in items.items():
    JOBS[name].enqueue_durably(item)
JOBS["feed.deal"].enqueue(str(members[1].pk))

facts = {
    "tokens": [token_of[one.pk] for one in members],
    "items": list(items.items()),
    "item_only_in_redis": ["feed.deal", str(members[1].pk)],
    "removed_photo": photo.key,
    "erased": erased.pk,
    "mover": mover.pk,
}
Path(os.environ["FACTS"]).write_text(json.dumps(facts))
