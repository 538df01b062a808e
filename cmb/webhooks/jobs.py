from datetime import time, timedelta

from django.conf import settings
from django.utils import timezone

from cmb.queue.jobs import job, periodic
from cmb.webhooks import sending
from cmb.webhooks.models import PendingWebhook

KEPT_FOR = timedelta(days=30)


# The wait doubles up to an hour, so these attempts outlast a receiver that is down for a weekend.
@job("webhooks.deliver", queue="webhooks", threads=4, attempts=80, backoff=timedelta(seconds=5))
def deliver(webhook_id: str) -> None:
    pending = PendingWebhook.objects.filter(pk=webhook_id)
    if body := pending.values_list("body", flat=True).first():
        if not settings.EVENT_WEBHOOK_URL:
            raise sending.WebhookError("This worker has no CMB_EVENT_WEBHOOK_URL.")
        sending.post(settings.EVENT_WEBHOOK_URL, settings.EVENT_WEBHOOK_SECRET, webhook_id, body.encode())
        pending.delete()


@periodic("webhooks.drop_old", daily_at=time(4, 20))
def drop_old() -> None:
    PendingWebhook.objects.filter(created_at__lt=timezone.now() - KEPT_FOR).delete()
