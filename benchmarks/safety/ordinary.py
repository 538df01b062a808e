"""The share of ordinary texts that is held, when each is the bio of one more member."""

from collections import Counter
from collections.abc import Iterator

from django.db import transaction

from benchmarks.figures import Figure
from benchmarks.safety.members import join
from benchmarks.servers import progress
from cmb.sql import insert_many
from matching.people.models import Profile, new_public_id
from matching.screening import checks, fingerprints
from matching.screening.models import Fingerprint


def held(texts: list[str], *, quick: bool) -> Iterator[Figure]:
    texts = texts[:3000] if quick else texts
    progress(f"screening {len(texts):,} texts")
    reasons: Counter[str] = Counter()
    columns = Profile.objects.filter(pk=join(-30).pk).values().get() | {"id": None}
    names = [new_public_id() for _ in texts]
    authors = [Profile(**columns | {"public_id": name, "external_id": name}) for name in names]
    Profile.objects.bulk_create(authors, batch_size=500)
    with transaction.atomic():
        for author, text in zip(authors, texts, strict=True):
            if bands := fingerprints.of(text):
                insert_many(Fingerprint, ("profile_id", "value"), [(author.pk, band) for band in bands])
            if reason := checks.reasons(checks.TEXT_CHECKS, checks.Text(author.pk, "bio", text)):
                reasons[reason] += 1
    Fingerprint.objects.all().delete()  # The week gives the same texts to other people.
    share = 100 * reasons.total() / len(texts)
    yield Figure.at_most(f"Ordinary texts held, of {len(texts):,}", "%", share, 1).unjudged_if(quick)
    for reason, count in reasons.most_common():
        yield Figure(f"  {reason}", "texts", count)
