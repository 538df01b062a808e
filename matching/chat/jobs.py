from datetime import time, timedelta

from cmb.queue.jobs import batch_job, job, periodic
from cmb.queue.registry import BatchJob
from matching.chat import likes, notifications
from matching.chat.models import Message
from matching.chat.push import direct, services, webhook

periodic("notifications.drop_old", daily_at=time(4, 10))(notifications.drop_old)
periodic("chat.drop_old_likes", daily_at=time(4, 20))(likes.drop_old_changes)
deliver_pushes = batch_job(
    "push.deliver", queue="push", size=100, threads=4, attempts=12, backoff=timedelta(seconds=5)
)(webhook.deliver)


@batch_job("push.route", queue="push", size=200)
def route_pushes(notification_ids: list[str]) -> None:
    direct.route(notification_ids, send_pushes)


@batch_job("push.expo_receipts", queue="push", size=200)
def read_expo_receipts(tickets: list[str]) -> None:
    direct.read_receipts(tickets, retries=read_expo_receipts)


def _sender(service: str) -> BatchJob:
    """A job for each service, so that none waits for another. Its one thread has the whole batch under way at once."""

    @batch_job(f"push.{service}", queue="push", size=100)
    def send(attempts: list[str]) -> None:
        direct.send(service, attempts, retries=send, receipts=read_expo_receipts)

    return send


send_pushes = {service: _sender(service) for service in services.SERVICES}


@job("chat.drop_ended")
def drop_messages(match_id: str) -> None:
    Message.objects.filter(match=int(match_id), match__ended_at__isnull=False).delete()
