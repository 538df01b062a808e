from datetime import time, timedelta

from cmb.queue.jobs import batch_job, job, periodic
from matching.chat import notifications, push
from matching.chat.models import Message

periodic("notifications.drop_old", daily_at=time(4, 10))(notifications.drop_old)
deliver_pushes = batch_job(
    "push.deliver", queue="push", size=100, threads=4, attempts=12, backoff=timedelta(seconds=5)
)(push.deliver)


@job("chat.drop_ended")
def drop_messages(match_id: str) -> None:
    Message.objects.filter(match=int(match_id), match__ended_at__isnull=False).delete()
