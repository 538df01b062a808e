from django.core.management.base import CommandError

from cmb.batch.problems import quoted
from raffles.models import Raffle


def raffle_named(slug: str, hint: str = "") -> Raffle:
    if raffle := Raffle.objects.filter(slug=slug).first():
        return raffle
    newest = ", ".join(Raffle.objects.order_by("-pk").values_list("slug", flat=True)[:10]) or "none"
    raise CommandError(f"No raffle has the slug {quoted(slug)} (the newest: {newest}). {hint}".strip())
