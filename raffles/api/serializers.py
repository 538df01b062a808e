from typing import Any

import msgspec
from django.conf import settings
from rest_framework import serializers as s

from cmb.api.input import BodySerializer
from raffles.models import Award, Entry, Kind, Raffle, Reason, SourceKind, State
from raffles.tickets.sets import Totals

PSEUDONYM = "Names an entrant in this raffle's public record, and nowhere else."


def one_of(values: list[Any], **options: Any) -> s.CharField:
    """Open-ended in the schema, so that an app in the stores survives a new value."""
    return s.CharField(help_text=f"One of: {', '.join(map(str, values))}.", **options)


class RafflePrizeSerializer(s.Serializer[Any]):
    name = s.CharField()
    quantity = s.IntegerField()


class RaffleTriggerSerializer(s.Serializer[Any]):
    key = s.CharField()
    title = s.CharField()
    kind = one_of(Kind.values)
    weight = s.IntegerField()
    mandatory = s.BooleanField()


class RaffleRandomnessSerializer(s.Serializer[Any]):
    kind = one_of(SourceKind.values)
    chain = s.CharField(required=False)
    round = s.IntegerField(required=False)
    description = s.CharField(required=False)
    at = s.DateTimeField(required=False)
    sha256 = s.CharField(required=False)


class RaffleSerializer(s.Serializer[Any]):
    slug = s.CharField()
    title = s.CharField()
    description = s.CharField()
    rules = s.CharField()
    state = one_of(State.values[1:])
    timezone = s.CharField(help_text="Daily entries start again at midnight here.")
    opens_at = s.DateTimeField()
    closes_at = s.DateTimeField()
    min_age = s.IntegerField()
    max_age = s.IntegerField(allow_null=True)
    countries = s.ListField(child=s.CharField(), help_text="Empty means anywhere.")
    cap = s.IntegerField(allow_null=True, help_text="The most tickets for one person.")
    prizes = RafflePrizeSerializer(many=True)
    triggers = RaffleTriggerSerializer(many=True)
    randomness = RaffleRandomnessSerializer()
    entries = s.IntegerField(allow_null=True, help_text="Null while it cannot be counted, and once cancelled.")
    tickets = s.IntegerField(allow_null=True)
    url = s.URLField(help_text="The public page.")


def raffle_body(raffle: Raffle, totals: Totals | None) -> dict[str, Any]:
    plain = "slug title description rules timezone opens_at closes_at min_age max_age cap".split()  # noqa: SIM905
    return {name: getattr(raffle, name) for name in plain} | {
        "state": str(raffle.phase),
        "countries": raffle.countries.split(),
        "prizes": [{"name": prize.name, "quantity": prize.quantity} for prize in raffle.prizes.all()],
        "triggers": [
            {"key": one.key, "title": one.label, "kind": one.kind, "weight": one.weight, "mandatory": one.mandatory}
            for one in raffle.triggers.all()
        ],
        "randomness": msgspec.to_builtins(raffle.source),
        "entries": totals.entries if totals else None,
        "tickets": totals.tickets if totals else None,
        "url": settings.PUBLIC_URL + raffle.get_absolute_url(),
    }


class RaffleEnterSerializer(BodySerializer):
    trigger = s.CharField(max_length=64, help_text="The key of one of the raffle's triggers.")
    code = s.CharField(max_length=200, required=False, allow_blank=True, help_text="For a trigger of the kind `code`.")
    referral_code = s.CharField(
        max_length=200, required=False, allow_blank=True, help_text="A friend's. It counts only on my first request."
    )


class RaffleEntrySerializer(s.Serializer[Any]):
    trigger = s.CharField()
    weight = s.IntegerField(help_text="Less than the trigger's if it met the cap.")
    at = s.DateTimeField()
    counts = s.BooleanField(help_text="False while something mandatory is not done, or after a disqualification.")
    disqualified = one_of(Reason.values, allow_null=True)


def entry_body(entry: Entry) -> dict[str, Any]:
    return {
        "trigger": entry.trigger.key,
        "weight": entry.weight,
        "at": entry.at,
        "counts": entry.live,
        "disqualified": entry.disqualified or None,
    }


class RaffleAwardSerializer(s.Serializer[Award]):
    prize = s.CharField()
    spot = s.BooleanField(help_text="Given while the raffle was open, and not by the draw.")
    status = one_of(Award.Status.values)
    claim_by = s.DateTimeField()
    claimed_at = s.DateTimeField(allow_null=True)


class RaffleProgressSerializer(s.Serializer[Any]):
    key = s.CharField()
    times = s.IntegerField()
    tickets = s.IntegerField()
    available = s.BooleanField(help_text="Whether I can ask for it now.")


class RafflePartSerializer(s.Serializer[Any]):
    pseudonym = s.CharField(allow_null=True, help_text=PSEUDONYM)
    joined = s.BooleanField(
        help_text="Whether I have asked for an entry. Until then I can give a friend's code, and have none of my own."
    )
    eligible = s.BooleanField()
    not_eligible_because = s.CharField(allow_null=True)
    disqualified = one_of(Reason.values, allow_null=True)
    tickets = s.IntegerField()
    total_tickets = s.IntegerField(allow_null=True, help_text="Null while it cannot be counted.")
    odds = s.FloatField(
        allow_null=True, help_text="My chance of being drawn first, from 0 to 1. Null once drawn or cancelled."
    )
    triggers = RaffleProgressSerializer(many=True)
    prizes = RaffleAwardSerializer(many=True)


class RaffleReferralSerializer(s.Serializer[Any]):
    code = s.CharField()
    friends = s.IntegerField(help_text="How many have earned me an entry.")


class RaffleClaimSerializer(BodySerializer):
    details = s.CharField(max_length=2000, required=False, allow_blank=True, help_text="Such as a postal address.")


class RaffleDeclineSerializer(BodySerializer):
    spot = s.BooleanField(required=False, help_text="Only my spot prize, or only the other. By default, both.")


class RaffleClaimedSerializer(s.Serializer[Any]):
    prizes = RaffleAwardSerializer(many=True)


class RaffleWinnerSerializer(s.Serializer[Any]):
    prize = s.CharField()
    pseudonym = s.CharField(allow_null=True, help_text="Null if nobody is left for the prize.")


class RaffleRemovalSerializer(s.Serializer[Any]):
    pseudonym = s.CharField()
    at = s.DateTimeField()
    reason = one_of(Reason.values)


class RaffleResultsSerializer(s.Serializer[Any]):
    manifest_sha256 = s.CharField()
    published_at = s.DateTimeField()
    entrants = s.IntegerField()
    tickets = s.IntegerField()
    assurance = s.CharField(
        help_text="One of: provably fair, reproducible. The organiser's word: proof takes a hash kept from the close."
    )
    drawn_at = s.DateTimeField(allow_null=True)
    value_check = one_of(["verified", "unverified"], allow_null=True)
    order = s.ListField(child=s.CharField(), help_text="Pseudonyms as drawn: the winners, then the alternates.")
    winners = RaffleWinnerSerializer(many=True, help_text="Who holds each prize now.")
    removals = RaffleRemovalSerializer(many=True)
    record_url = s.URLField(allow_null=True, help_text="The file that `cmb verify_draw` checks.")
