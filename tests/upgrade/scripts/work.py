"""Run by today's code: what a worker does after the upgrade, and what is then true."""

import json
import os
from pathlib import Path

from django.conf import settings

from cmb.durability import repair
from cmb.models import OutboxRow
from cmb.queue.registry import JOBS
from cmb.queue.worker import run_until_empty
from cmb.redis.client import get_client
from matching.contacts.sets import key_of
from matching.people.links import photos_of
from matching.people.models import Photo, Profile

facts, ran, redis = json.loads(Path(os.environ["FACTS"]).read_text()), [], get_client()


def note_runs(job):
    run = job.run

    def noted(lease):
        run(lease)
        ran.extend([job.name, item] for item in lease.items)

    job.run = noted


def pending():
    return {
        "outbox": list(OutboxRow.objects.values_list("subscriber", "last_error")),
        "removed_photo": [path.name for path in settings.MEDIA_ROOT.rglob(f"*{facts['removed_photo']}*")],
        "erased_photos": Photo.objects.filter(profile=facts["erased"]).count(),
        "consistent": repair.is_consistent(),
    }


before = pending()
for one in JOBS.values():
    note_runs(one)
run_until_empty(periodic=True)
result = {
    "before": before,
    "after": pending(),
    "ran": ran,
    "photos_waiting": Photo.objects.filter(needs_preview=True, state=Photo.State.SHOWN).count(),
    "photo_widths": [photo["width"] for one in Profile.objects.all() for photo in photos_of(one)],
    "geo_keys": [key.decode() for key in redis.keys("*geo*")],
    "released_contact_keys": len(redis.keys("{contacts}*")),
    "movers_contacts": redis.scard(key_of(facts["mover"])),
}
Path(os.environ["RESULT"]).write_text(json.dumps(result))
