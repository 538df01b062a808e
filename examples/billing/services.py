from datetime import UTC, datetime, timedelta

from django.db import transaction

from billing import revenuecat
from billing.models import Purchase
from matching.people.models import Plan, Profile, Status
from matching.people.plans.memberships import set_plan

TRIAL_PLAN = "trial"
TRIAL = timedelta(days=7)

_FOR_GOOD = datetime.max.replace(tzinfo=UTC)


def start_trial(member: int) -> None:
    """Dated at sign-up, so that a repeat changes nothing and any purchase outranks it."""
    if Plan.objects.filter(key=TRIAL_PLAN).exists():
        joined = Profile.objects.get(pk=member).created_at
        set_plan(member, TRIAL_PLAN, until=joined + TRIAL, as_of=joined)


def sync_member(member: int) -> None:
    """Give them the plan of their longest-lasting entitlement, or end the one that they had bought."""
    profile = Profile.objects.exclude(status=Status.DELETED).filter(pk=member).first()
    if profile is None:  # Looking them up would make a customer of them again.
        return
    customer = revenuecat.fetch_customer(profile.public_id)
    as_of = datetime.fromtimestamp(customer.request_date_ms / 1000, UTC)
    plans = set(Plan.objects.values_list("key", flat=True))
    bought = {
        key: one
        for key, one in customer.subscriber.entitlements.items()
        if key in plans and (revenuecat.ACCEPT_SANDBOX or not customer.subscriber.is_sandbox(one.product_identifier))
    }
    with transaction.atomic():
        if bought:
            key = max(bought, key=lambda key: bought[key].until or _FOR_GOOD)
            if set_plan(member, key, until=bought[key].until, as_of=as_of):
                _record(member, bought)
        # Someone who never bought anything keeps their trial, or what staff gave them.
        elif Purchase.objects.filter(profile=member).exists() and set_plan(member, None, until=None, as_of=as_of):
            _record(member, {})


def _record(member: int, bought: dict[str, revenuecat.Entitlement]) -> None:
    """Call it after a `set_plan` that applied, whose lock keeps erasure waiting."""
    Purchase.objects.filter(profile=member).delete()
    Purchase.objects.bulk_create(
        Purchase(profile_id=member, product=one.product_identifier, created_at=one.purchase_date, expires_at=one.until)
        for one in bought.values()
    )
