from datetime import timedelta

from django.db.models import Count
from django.utils import timezone

from billing import services
from billing.api.views import PurchaseSerializer
from billing.models import Purchase
from cmb import personal_data
from cmb.dashboard import panels
from cmb.events import subscriber
from matching.people.events import Joined


@subscriber("billing.start_trial", Joined)
def start_trial(joined: Joined) -> None:
    services.start_trial(joined.profile)


@panels.register("Purchases in the last day", permission="billing.view_purchase", page="home")
def recent_purchases() -> panels.Content:
    recent = Purchase.objects.filter(created_at__gte=timezone.now() - timedelta(days=1))
    rows = recent.values_list("product").annotate(Count("pk")).order_by("product")
    return panels.Content(columns=["Product", "Purchases"], rows=list(rows), empty="Nothing was bought.")


@personal_data.exporter("purchases", Purchase, shape=PurchaseSerializer(many=True))
def export_purchases(member: int) -> object:
    return PurchaseSerializer(Purchase.objects.filter(profile=member).order_by("pk"), many=True).data


@personal_data.eraser("purchases", Purchase)
def erase_purchases(member: int) -> None:
    Purchase.objects.filter(profile=member).delete()
