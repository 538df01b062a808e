from billing import services
from cmb.queue.jobs import job


@job("billing.sync_member", attempts=15)
def sync_member(member: str) -> None:
    services.sync_member(int(member))
