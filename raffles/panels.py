"""The dashboard's panels for raffles and for the set store."""

from datetime import timedelta

from django.urls import reverse
from django.utils import timezone

from cmb.dashboard import panels
from cmb.dashboard.panels import Content, Link
from crdt import get_store
from crdt.farm.health import inspect_shards
from raffles.draw.sources import Secret
from raffles.models import RUNNING, Raffle, State
from raffles.tickets import indexing

LATE = timedelta(minutes=1)


@panels.register("Raffles under way", permission="raffles.view_raffle", page="home")
@panels.register("Open raffles", permission="raffles.view_raffle")
def open_raffles() -> Content:
    raffles = list(Raffle.objects.filter(state__in=[*RUNNING, State.CLOSED]).order_by("closes_at")[:20])
    totals = indexing.totals(raffles)
    return Content(
        columns=["Raffle", "State", "Closes", "Entries", "Tickets"],
        rows=[
            [
                Link(one.title, reverse("admin:raffles_raffle_change", args=[one.pk])),
                one.phase,
                one.local(one.closes_at),
                *totals.get(one.pk, (None, None)),
            ]
            for one in raffles
        ],
        empty="None is open.",
        alerts=[alert for raffle in raffles if (alert := _alert(raffle))],
        more_url=reverse("admin:raffles_raffle_changelist"),
    )


def _alert(raffle: Raffle) -> str:
    now, source = timezone.now(), raffle.source
    if raffle.state in RUNNING and raffle.closes_at + LATE < now:
        return f"The raffle {raffle.slug} is past its close and has no manifest. Is the worker running?"
    if raffle.state == State.CLOSED and not isinstance(source, Secret) and source.at < now:
        return f"The raffle {raffle.slug} is ready to be drawn."
    return ""


@panels.register("Set store replicas")
def replicas() -> Content:
    shards = get_store().run(inspect_shards)
    return Content(
        columns=["Cluster", "Redis", "Version", "Memory"],
        rows=[[shard.cluster, shard.name, shard.version or None, shard.memory or None] for shard in shards],
        alerts=[text for shard in shards for text in (shard.fault, shard.warning) if text],
    )
