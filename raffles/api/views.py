from typing import Any

import msgspec
from django.conf import settings
from django.db.models import prefetch_related_objects
from django.urls import reverse
from drf_spectacular.utils import OpenApiExample, OpenApiParameter, extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import GenericViewSet

from cmb.api.input import validated
from cmb.errors import ConflictError, DomainError, NotFoundError
from cmb.throttling import client_address
from matching.people.authentication import member_id
from raffles.api import serializers as shapes
from raffles.entries import earning, odds, rows
from raffles.lifecycle import draws, schedule
from raffles.models import Award, Entry, Kind, Raffle, State
from raffles.prizes import awards
from raffles.tickets import indexing

STATES = State.values[1:]
ENTER_ERRORS = (
    "A repeated request answers 200 with the entry that it already made. Error codes: `raffle_not_open`, "
    "`not_eligible`, `disqualified`, `mandatory_first`, `cap_reached`, `wrong_code`, `throttled`, "
    "`profile_incomplete`, `automatic`, `self_referral`, `unknown_referral`."
)


class RaffleViewSet(GenericViewSet[Any]):
    serializer_class = shapes.RaffleSerializer
    lookup_field = "slug"
    lookup_value_regex = "[-a-zA-Z0-9_]+"
    ordered_by = "opens_at"

    @extend_schema(summary="List raffles, latest to open first", parameters=[OpenApiParameter("state", enum=STATES)])
    def list(self, request: Request) -> Response:
        published = schedule.published()
        if state := request.query_params.get("state"):
            if state not in STATES:
                raise DomainError(
                    f"state must be one of {', '.join(STATES)}.", field="state", field_code="invalid_choice"
                )
            published = published.filter(schedule.in_phase(state))
        return self.get_paginated_response(_bodies(*self.paginate_queryset(published) or []))

    @extend_schema(summary="Show a raffle")
    def retrieve(self, request: Request, slug: str) -> Response:
        return Response(_bodies(schedule.find_published(slug))[0])

    @extend_schema(summary="List my entries, newest first", responses=shapes.RaffleEntrySerializer(many=True))
    @action(detail=True, ordered_by="at")
    def entries(self, request: Request, slug: str) -> Response:
        entrant = odds.entrant_of(schedule.find_published(slug), member_id(request))
        mine = entrant.entries.select_related("trigger") if entrant else Entry.objects.none()
        return self.get_paginated_response([shapes.entry_body(one) for one in self.paginate_queryset(mine) or []])

    @extend_schema(
        summary="Enter",
        description=ENTER_ERRORS,
        request=shapes.RaffleEnterSerializer,
        responses={200: shapes.RaffleEntrySerializer, 201: shapes.RaffleEntrySerializer},
        examples=[
            OpenApiExample("Enter", {"trigger": "join"}, request_only=True),
            OpenApiExample("With a secret code", {"trigger": "podcast", "code": "espresso"}, request_only=True),
        ],
    )
    @entries.mapping.post
    def enter(self, request: Request, slug: str) -> Response:
        body = validated(shapes.RaffleEnterSerializer, request)
        raffle, address = rows.published_raffle(slug), client_address(request)
        entry, is_new = earning.enter(raffle, member_id(request), body.pop("trigger"), address=address, **body)
        return Response(shapes.entry_body(entry), 201 if is_new else 200)

    @extend_schema(summary="Show my tickets, odds and prizes", responses=shapes.RafflePartSerializer)
    @action(detail=True)
    def me(self, request: Request, slug: str) -> Response:
        part = odds.my_part(schedule.find_published(slug), member_id(request))
        return Response(part | {"prizes": [shapes.RaffleAwardSerializer(one).data for one in part["prizes"]]})

    @extend_schema(
        summary="Show my referral code",
        description="Error codes: `no_referrals`, `enter_first`.",
        responses=shapes.RaffleReferralSerializer,
    )
    @action(detail=True)
    def referral(self, request: Request, slug: str) -> Response:
        raffle = schedule.find_published(slug)
        trigger = raffle.triggers.filter(kind=Kind.REFERRAL).first()
        if trigger is None:
            raise ConflictError("This raffle gives nothing for referrals.", code="no_referrals")
        entrant = odds.entrant_of(raffle, member_id(request))
        if entrant is None or not entrant.referral_code:
            raise ConflictError("Enter the raffle first.", code="enter_first")
        return Response({"code": entrant.referral_code, "friends": entrant.entries.filter(trigger=trigger).count()})

    @extend_schema(
        summary="Show the results",
        description="From the close on; before it, `no_results`. The lists are empty until the draw.",
        responses=shapes.RaffleResultsSerializer,
    )
    @action(detail=True)
    def results(self, request: Request, slug: str) -> Response:
        raffle = schedule.find_published(slug)
        if raffle.state not in (State.CLOSED, State.DRAWN):
            raise ConflictError("This raffle has no results yet.", code="no_results")
        draw, record = raffle.draw, draws.record_of(raffle, with_manifest=False)
        held = zip(schedule.prize_names(raffle), record.holders, strict=True) if draw.drawn_at else ()
        return Response(
            {
                "manifest_sha256": draw.manifest_sha256,
                "published_at": draw.published_at,
                "entrants": draw.entrants,
                "tickets": draw.tickets,
                "assurance": draw.assurance,
                "drawn_at": draw.drawn_at,
                "value_check": draw.value_check or None,
                "order": draw.order,
                "winners": [{"prize": prize, "pseudonym": pseudonym} for prize, pseudonym in held],
                "removals": msgspec.to_builtins(record.removals),
                "record_url": draw.drawn_at and settings.PUBLIC_URL + reverse("raffles:record", args=[slug]),
            }
        )

    @extend_schema(
        summary="Claim what I have won",
        description="404 if I have won nothing, and `prize_forfeited` if it is too late. "
        "Claiming again with `details` corrects them.",
        request=shapes.RaffleClaimSerializer,
        responses=shapes.RaffleClaimedSerializer,
        examples=[OpenApiExample("Claim", {"details": "1 Invented Street, Springfield"}, request_only=True)],
    )
    @action(detail=True, methods=["post"])
    def claim(self, request: Request, slug: str) -> Response:
        details = validated(shapes.RaffleClaimSerializer, request).get("details", "")
        return Response(shapes.RaffleClaimedSerializer({"prizes": awards.claim(_won(request, slug), details)}).data)

    @extend_schema(
        summary="Decline what I have won",
        description="For good: a prize of the draw goes to the next alternate. 404 if I have won nothing, and "
        "`prize_claimed` if I have claimed it. Declining twice does no harm.",
        request=shapes.RaffleDeclineSerializer,
        responses=shapes.RaffleClaimedSerializer,
        examples=[OpenApiExample("Decline", {"spot": False}, request_only=True)],
    )
    @action(detail=True, methods=["post"])
    def decline(self, request: Request, slug: str) -> Response:
        won = _won(request, slug, **validated(shapes.RaffleDeclineSerializer, request))
        return Response(shapes.RaffleClaimedSerializer({"prizes": awards.decline(won)}).data)


def _won(request: Request, slug: str, **which: bool) -> list[Award]:
    entrant = odds.entrant_of(schedule.find_published(slug), member_id(request))
    if entrant is None or not (won := list(entrant.awards.filter(**which).order_by("pk"))):
        raise NotFoundError("You have won nothing in this raffle.")
    return won


def _bodies(*raffles: Raffle) -> list[dict[str, Any]]:
    prefetch_related_objects(list(raffles), "prizes", "triggers")
    totals = indexing.totals(raffles)
    return [shapes.raffle_body(raffle, totals.get(raffle.pk)) for raffle in raffles]
