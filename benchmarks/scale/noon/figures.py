"""The noon spike as a real service has it, beside PostgreSQL alone with the same features."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from django.utils import timezone

from benchmarks.feed.city import Member, analyse
from benchmarks.feed.contest import OURS
from benchmarks.figures import Figure
from benchmarks.queue.processes import forked
from benchmarks.scale.noon import postgres_refills
from benchmarks.scale.noon.service import FULL_SIZE, ZONE, Service
from benchmarks.scale.spike import Design, Spike, forget_visits, our_backlog, our_worker, run_periodic_jobs
from benchmarks.scale.storing import execute
from benchmarks.servers import progress, web_server
from cmb.redis.client import get_bulk_client
from matching.decisions.models import Decision, Match
from matching.feed import blend
from matching.learning import noon
from matching.learning.models import NoonBatch
from matching.learning.pace import Pace

POSTGRES = "/api/v1/noon"
LONGEST_LAG = 0.5


def measure(quick: bool, _cities: Path | None) -> Iterator[Figure]:
    run_periodic_jobs()
    service = Service(*((45_000, 60) if quick else (FULL_SIZE, 400)))
    progress("Storing the baseline's tables")
    postgres_refills.store(service.version, service.kinds)
    analyse()
    postgres_refills.check(service.version, service.members[:10])
    execute("CHECKPOINT")
    last_match = Match.objects.latest("pk").pk
    admiring = list(Decision.objects.filter(awaiting=True).values_list("pk", flat=True))

    @contextmanager
    def at_noon() -> Iterator[None]:
        Match.objects.filter(pk__gt=last_match).delete()
        Decision.objects.filter(pk__in=admiring, awaiting=False).update(awaiting=True)
        execute("TRUNCATE chat_notification CASCADE")
        with forked(lambda: noon.announce(NoonBatch(zone=ZONE, noon=timezone.now()))):
            yield

    def reset_ours(members: Sequence[Member]) -> None:
        forget_visits(members)
        blend.replace_lists(service.version.model_id, [(member.pk, member.lists[0].tolist()) for member in members])
        for member in members:
            Pace(get_bulk_client(), member.pk).forget()

    with web_server() as url:
        spike = Spike(url, service.members, service.matches, quick, LONGEST_LAG, at_noon, service.check)
        with our_worker():
            ours = spike.highest_rate(Design(OURS, reset_ours, our_backlog))
        with forked(lambda: postgres_refills.work(service.version)):
            theirs = spike.highest_rate(Design(POSTGRES, postgres_refills.reset, postgres_refills.backlog))
    name = f"Noon spike of a real service of {service.size:,}, against PostgreSQL alone"
    yield spike.figure(name, ours, theirs, times=2)
