"""Swipes, in a batch or one kind at a time. All three operations are one service."""

import re
from collections.abc import Mapping, Sequence
from io import BytesIO
from typing import IO, Any

from drf_spectacular.utils import OpenApiExample, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from cmb.api.errors import OUTAGES, handle_exception
from cmb.api.formats import LARGEST_BODY, JSONParser
from cmb.api.input import BodySerializer, validated
from cmb.api.pagination import LARGEST_LIMIT
from cmb.api.schema import ErrorDetailSerializer
from cmb.errors import DomainError
from matching.contacts.mutual import full_cards
from matching.decisions import subjects
from matching.decisions.api.serializers import MatchSerializer, match_body
from matching.decisions.models import Verdict
from matching.decisions.recording import Outcome, Swipe
from matching.feed.api.serializers import (
    DecisionOutcomeSerializer,
    DecisionSerializer,
    FeedPageSerializer,
    SeenSerializer,
)
from matching.feed.api.views import EXAMPLE_ID, page_body
from matching.feed.serving import read_feed
from matching.feed.swipes import swipe
from matching.people.api.claims import ClaimViewSet
from matching.people.api.serializers import PublicIdField
from matching.people.authentication import claim_of

MOST_SWIPES = 100
VERDICTS = {"like": Verdict.LIKE, "pass": Verdict.PASS, "seen": Verdict.SEEN}
# An escaped backslash or a whole emoji; or else half of one, as JavaScript leaves when it cuts a note short.
_ESCAPES = re.compile(rb"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.IGNORECASE)


class SwipeSerializer(DecisionSerializer):
    decision = serializers.ChoiceField(list(VERDICTS))


class QueueSerializer(serializers.ListSerializer[Any]):
    """An item with a bad value becomes its error. Refusing the request would leave an app's queue stuck behind it."""

    def run_child_validation(self, data: Any) -> Any:
        match data:
            # Nearly every item is like this, and the fields would take longer to pass it than SQL takes to store it.
            case {"profile": str(profile), "decision": "like" | "pass" | "seen"} if len(data) == 2:
                if PublicIdField.is_plain(profile):
                    return data
        try:
            return super().run_child_validation(data)
        except serializers.ValidationError as error:
            return error


class CursorField(serializers.CharField):
    def run_validators(self, value: Any) -> None:
        """The feed refuses a wrong one, and the swipes stand."""


class SwipesSerializer(BodySerializer):
    swipes = QueueSerializer(child=SwipeSerializer(), max_length=MOST_SWIPES, help_text="In the order of swiping.")
    limit = serializers.IntegerField(
        min_value=1, max_value=LARGEST_LIMIT, required=False, help_text="Also return a page of this many cards."
    )
    cursor = CursorField(required=False, allow_blank=True, allow_null=True, help_text="Of the page before that one.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if attrs.get("cursor") and "limit" not in attrs:
            raise serializers.ValidationError({"limit": "A cursor needs a limit."}, code="required")
        return attrs


class PartErrorSerializer(ErrorDetailSerializer):
    """The error that this part would have got as a request of its own."""

    retry_after = serializers.IntegerField(allow_null=True, help_text="Seconds to wait, if waiting helps.")


class SwipeOutcomeSerializer(serializers.Serializer[Any]):
    profile = serializers.CharField(allow_null=True, help_text="As it was sent. Null if the item is invalid.")
    match = MatchSerializer(allow_null=True)
    error = PartErrorSerializer(allow_null=True)


class NextPageSerializer(FeedPageSerializer):
    cursor = serializers.CharField(allow_null=True, help_text="That of `next`, to send with later swipes.")


class SwipedSerializer(serializers.Serializer[Any]):
    outcomes = SwipeOutcomeSerializer(many=True, help_text="One for each swipe, in order.")
    page = NextPageSerializer(allow_null=True, help_text="Null without `limit`, or with `page_error`.")
    page_error = PartErrorSerializer(allow_null=True, help_text="The swipes stand all the same.")


class QueueParser(JSONParser):
    """Nothing that a member can type into one note may fail the whole queue."""

    refuses_null_characters = False  # Each field does.

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        body = _ESCAPES.sub(lambda found: found[1] or rb"\ufffd", stream.read(LARGEST_BODY + 1))
        return super().parse(BytesIO(body))


class SwipeViewSet(ClaimViewSet):
    parser_classes = [QueueParser]

    @extend_schema(
        summary="Send a queue of swipes",
        description="They are stored in one commit, and a repeat gets the same outcomes. A refused swipe fails no"
        " other: its `error` is one of those of `POST decisions/`, such as `likes_spent`, `ceiling_reached`,"
        " `under_review` or `phone_required`, in a reply of 200. Given `limit`, the feed's next page follows.",
        request=SwipesSerializer,
        responses={200: SwipedSerializer},
        examples=[
            OpenApiExample(
                "A like, and more cards",
                {"swipes": [{"profile": EXAMPLE_ID, "decision": "like"}], "limit": 20},
                request_only=True,
            )
        ],
    )
    def create(self, request: Request) -> Response:
        claim, body = claim_of(request), validated(SwipesSerializer, request)
        outcomes = swipe(claim, [_swipe(item) for item in body["swipes"] if isinstance(item, dict)])
        results = zip(outcomes, _match_bodies(claim.viewer, outcomes), strict=True)
        reply: dict[str, Any] = {"outcomes": [], "page": None, "page_error": None}
        for item in body["swipes"]:
            if isinstance(item, dict):
                outcome, match = next(results)
                error = outcome.error and _part_error(outcome.error)
                reply["outcomes"].append({"profile": item["profile"], "match": match, "error": error})
            else:
                reply["outcomes"].append({"profile": None, "match": None, "error": _part_error(item)})
        if limit := body.get("limit"):
            try:
                page = read_feed(claim, limit, body.get("cursor") or "")
                reply["page"] = page_body(request, page, limit) | {"cursor": page.cursor}
            except (DomainError, *OUTAGES) as failure:
                reply["page_error"] = _part_error(failure)
        return Response(reply)


class SeenViewSet(ClaimViewSet):
    @extend_schema(
        summary="Report cards as seen",
        description="They leave the feed, until I ask to look again. Unknown ids are ignored.",
        request=SeenSerializer,
        responses={204: None},
        examples=[OpenApiExample("One card", {"profiles": [EXAMPLE_ID]})],
    )
    def create(self, request: Request) -> Response:
        claim, body = claim_of(request), validated(SeenSerializer, request)
        swipe(claim, [Swipe(profile, Verdict.SEEN) for profile in body["profiles"]])
        return Response(status=204)


class DecisionViewSet(ClaimViewSet):
    @extend_schema(
        summary="Like or pass",
        description="A repeat gets the same answer. The opposite decision gets 409 `already_decided`.",
        request=DecisionSerializer,
        responses={200: DecisionOutcomeSerializer},
        examples=[OpenApiExample("Like", {"profile": EXAMPLE_ID, "decision": "like"}, request_only=True)],
    )
    def create(self, request: Request) -> Response:
        claim = claim_of(request)
        (outcome,) = swipe(claim, [_swipe(validated(DecisionSerializer, request))])
        if outcome.error:
            raise outcome.error
        return Response({"match": _match_bodies(claim.viewer, [outcome])[0]})


def _swipe(item: dict[str, Any]) -> Swipe:
    about = subjects.about(photo=item.get("photo", ""), prompt=item.get("prompt", ""))
    return Swipe(item["profile"], VERDICTS[item["decision"]], item.get("note", ""), about)


def _match_bodies(viewer: int, outcomes: Sequence[Outcome]) -> list[dict[str, Any] | None]:
    matched = [one.candidate for one in outcomes if one.match and one.candidate]
    cards = full_cards(viewer, matched) if matched else {}
    return [
        match_body(one.match, cards[one.candidate]) if one.match and one.candidate in cards else None
        for one in outcomes
    ]


def _part_error(error: Exception) -> dict[str, Any]:
    refusal: Any = handle_exception(error, None)
    wait = refusal.get("Retry-After")
    return {**refusal.data["error"], "retry_after": int(wait) if wait else None}
