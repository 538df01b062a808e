"""The health panels of the parts that `cmb` owns."""

from datetime import timedelta
from typing import Any

from django.template.defaultfilters import filesizeformat
from django.urls import reverse
from django.utils import timezone

from cmb.batch import outcomes
from cmb.batch.models import Load
from cmb.config.checks import check_redis
from cmb.dashboard import panels
from cmb.dashboard.panels import MOST_COUNTED, Content, Link, counted, duration
from cmb.durability import repair
from cmb.models import OutboxRow
from cmb.queue import control, vitals
from cmb.queue.registry import JOBS, queue_names
from cmb.redis.client import get_client

NEARLY_FULL = 0.85
LONG_OUTBOX_LAG = timedelta(seconds=30)
LONG_QUEUE_WAIT = timedelta(minutes=5)
LONG_WAIT_FOR_A_PERSON = timedelta(seconds=30)
RECENT_LOADS = 6


@panels.register("Redis", order=10)
def redis_health() -> Content:
    info: Any = get_client().info()
    used, limit = info["used_memory"], info["maxmemory"]
    alerts = [f"{found.msg} {found.hint}" for found in check_redis()]
    if limit and used > limit * NEARLY_FULL:
        alerts.append(f"Memory is {used / limit:.0%} full. At the limit, writes fail.")
    if "err" in (info.get("rdb_last_bgsave_status"), info.get("aof_last_write_status")):
        alerts.append("The last write to disk failed. Check the server's disk and log.")
    if not (consistent := repair.is_consistent()):
        alerts.append("Indexes are being rebuilt from SQL. If this lasts, check that a worker is running.")
    replicas = [info[f"slave{number}"] for number in range(info["connected_slaves"]) if f"slave{number}" in info]
    facts = {
        "Memory": filesizeformat(used),
        "Memory limit": filesizeformat(limit) if limit else "none",
        "Keys": sum(value["keys"] for name, value in info.items() if name[:2] == "db" and name[2:].isdigit()),
        "Version": str(info["redis_version"]),
        "Eviction policy": info["maxmemory_policy"],
        "Append-only file": "on" if info["aof_enabled"] else "off",
        "Replicas": len(replicas),
        "Clients": info["connected_clients"],
        "Indexes": "consistent" if consistent else "being rebuilt",
    }
    rows = [[f"{one['ip']}:{one['port']}", one["state"], f"{one['lag']} s"] for one in replicas]
    return Content(facts, ["Replica", "State", "Lag"], rows, alerts=alerts)


@panels.register("Outbox", order=20)
def outbox_health() -> Content:
    oldest = list(OutboxRow.objects.order_by("pk").values_list("created_at", "attempts")[: MOST_COUNTED + 1])
    lag = timezone.now() - oldest[0][0] if oldest else timedelta(0)
    failing = sum(attempts > 0 for _, attempts in oldest)
    alerts = []
    if failing:
        alerts.append(f"Subscribers keep failing for {failing:,} of the changes. The outbox lists their errors.")
    elif lag > LONG_OUTBOX_LAG:
        alerts.append(f"A change has waited {duration(lag)} to reach Redis. Check that a worker is running.")
    facts = {"Lag": duration(lag), "Waiting": counted(len(oldest)), "Failing": failing}
    return Content(facts, alerts=alerts, more_url=reverse("admin:cmb_outboxrow_changelist"))


@panels.register("Queues", order=30)
def queue_health() -> Content:
    rows, alerts = [], []
    for queue in control.statistics():
        total = queue.total
        rows.append([queue.name, total.due, duration(total.oldest_wait), total.leased, total.retrying, total.dead])
        if queue.paused:
            alerts.append(f"The queue {queue.name} is paused.")
        elif total.oldest_wait > LONG_QUEUE_WAIT:
            alerts.append(f"A job in {queue.name} has waited {duration(total.oldest_wait)}.")
        if total.dead:
            alerts.append(f"The queue {queue.name} has dead letters: {total.dead:,}.")
        for job in (JOBS[name] for name in queue.jobs if JOBS[name].alert):
            if error := vitals.recent_failure(job):
                alerts.append(f"{job.alert} {job.name} failed with {error} in the last few minutes.")
            elif (wait := queue.jobs[job.name].oldest_wait) > LONG_WAIT_FOR_A_PERSON:
                alerts.append(f"{job.alert} One has waited {duration(wait)}.")
    columns = ["Queue", "Due", "Oldest wait", "Leased", "Backing off", "Dead"]
    return Content(columns=columns, rows=rows, alerts=alerts, more_url=reverse("admin:queue_queue_changelist"))


@panels.register("Workers", order=35)
def worker_health() -> Content:
    seen, queues = vitals.workers(), queue_names()
    alerts = [f"The worker {one.name} was last seen {duration(one.ago)} ago." for one in seen if one.is_silent]
    if not (served := vitals.served_queues(seen)):
        alerts.append("No worker is running. Start one with cmb worker.")
    elif unserved := [name for name in queues if name not in served]:
        alerts.append(f"No worker serves these queues: {', '.join(unserved)}.")
    rows = [
        [one.name, "all" if one.queues == queues else ", ".join(one.queues), f"{duration(one.ago)} ago"] for one in seen
    ]
    return Content(columns=["Worker", "Queues", "Last seen"], rows=rows, alerts=alerts)


@panels.register("Recent loads", order=200, wide=True)
def recent_loads() -> Content:
    outcomes.mark_killed()
    unfinished = outcomes.last_of_each_command().filter(status__in=[Load.Status.FAILED, Load.Status.INTERRUPTED])
    loads = dict.fromkeys([*Load.objects.all()[:RECENT_LOADS], *unfinished])
    rows = [
        [
            Link(load.command, reverse("admin:batch_load_change", args=[load.pk])),
            load.source,
            load.started_at,
            load.get_status_display(),
            load.rows,
            load.rejected,
            load.problems[0] if load.problems else load.error or None,
        ]
        for load in loads
    ]
    return Content(
        columns=["Command", "File", "Started", "Status", "Rows", "Rejected", "First error"],
        rows=rows,
        empty="Nothing has been loaded.",
        alerts=[f"The last {load.command} did not finish." for load in unfinished],
        more_url=reverse("admin:batch_load_changelist"),
    )
