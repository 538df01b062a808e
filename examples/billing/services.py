from datetime import datetime

from django.db import transaction

from billing.models import Purchase
from matching.people.models import Profile, Status


@transaction.atomic
def record_purchase(member: int, reference: str, product: str, expires_at: datetime) -> None:
    """A repeat does nothing. Nor does one that arrives after erasure, which takes the same lock."""
    if (
        profile := Profile.objects.select_for_update(no_key=True)
        .exclude(status=Status.DELETED)
        .filter(pk=member)
        .first()
    ):
        details = {"profile": profile, "product": product, "expires_at": expires_at}
        Purchase.objects.get_or_create(reference=reference, defaults=details)
