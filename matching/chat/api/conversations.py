from typing import Any

from drf_spectacular.utils import OpenApiExample, OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import GenericViewSet, ViewSet

from cmb.api.input import validated
from cmb.api.pagination import LIMIT_PARAMETER, NewestFirst, link_with_cursor, read_limit
from cmb.errors import NotFoundError
from cmb.sql import Statement
from matching.chat import change_pages, cursors, messages, reading
from matching.chat.api import serializers
from matching.decisions import matches
from matching.people.api.claims import ClaimViewSet
from matching.people.authentication import claim_of, member_id

_MATCH_ID = OpenApiParameter("id", str, "path", description="The match's id.")
_EXAMPLE = {"text": "Coffee on Saturday?", "client_id": "0b0e7c0e-6f0b-4f55-9d3c-1b6f3f0c2a11"}


class MatchViewSet(GenericViewSet[Any]):
    serializer_class = serializers.ConversationSerializer

    @extend_schema(summary="List my matches, newest first")
    def list(self, request: Request) -> Response:
        return _page_of_matches(reading.NEWEST_MATCHES, request)

    @extend_schema(summary="Read one match", parameters=[_MATCH_ID])
    def retrieve(self, request: Request, id: str) -> Response:
        for body in reading.describe_matches(member_id(request), [id]):
            return Response(body)
        raise NotFoundError()

    @extend_schema(summary="Unmatch, for both people and for good", parameters=[_MATCH_ID])
    def destroy(self, request: Request, id: str) -> Response:
        matches.unmatch(member_id(request), id)
        return Response(status=204)

    @extend_schema(
        summary="Mark a conversation as read",
        description="The mark never moves back, so repeats and their order do not matter.",
        parameters=[_MATCH_ID],
        request=serializers.ReadUpToSerializer,
        responses=serializers.ReadMarksSerializer,
        examples=[OpenApiExample("Up to a message", {"message": "9b1d3c5e7f2a4b6c8d0e1f3a"}, request_only=True)],
    )
    def read(self, request: Request, id: str) -> Response:
        body = validated(serializers.ReadUpToSerializer, request)
        return Response(messages.mark_read(member_id(request), id, **body))


class ConversationViewSet(GenericViewSet[Any]):
    serializer_class = serializers.ConversationSerializer

    @extend_schema(summary="List my matches that have messages, the latest message first")
    def list(self, request: Request) -> Response:
        return _page_of_matches(reading.NEWEST_CONVERSATIONS, request)


def _page_of_matches(statement: Statement, request: Request) -> Response:
    viewer, pages = member_id(request), NewestFirst()
    public_ids = [public_id for public_id, _ in pages.paginate_statement(statement, request, viewer=viewer)]
    return pages.get_paginated_response(reading.describe_matches(viewer, public_ids))


class MessageViewSet(ClaimViewSet, GenericViewSet[Any]):
    serializer_class = serializers.MessageSerializer

    @extend_schema(summary="List a match's messages, newest first", parameters=[_MATCH_ID])
    def list(self, request: Request, id: str) -> Response:
        conversation, pages = reading.find_conversation(member_id(request), id), NewestFirst()
        page = pages.paginate_statement(reading.NEWEST_MESSAGES, request, match=conversation.match_id)
        return pages.get_paginated_response([conversation.message_body(row) for row in page])

    @extend_schema(
        summary="Send a message",
        description="A repeat gets 200 and the first message. After an unmatch or a block, the answer is 404.",
        parameters=[_MATCH_ID],
        request=serializers.NewMessageSerializer,
        responses={201: serializers.MessageSerializer, 200: serializers.MessageSerializer},
        examples=[OpenApiExample("An invitation", _EXAMPLE, request_only=True)],
    )
    def create(self, request: Request, id: str) -> Response:
        claim, body = claim_of(request), validated(serializers.NewMessageSerializer, request)
        message, is_new = messages.send_message(claim, id, **body)
        return Response(message, 201 if is_new else 200)

    @extend_schema(
        summary="Take back one of my messages",
        description="Both people then see it without its text. A report can still show the text to moderators.",
        parameters=[_MATCH_ID, OpenApiParameter("message", str, "path", description="The message's id.")],
        responses={204: None},
    )
    def destroy(self, request: Request, id: str, message: str) -> Response:
        messages.retract_message(member_id(request), id, message)
        return Response(status=204)


class SyncViewSet(ViewSet):
    @extend_schema(
        summary="Read what changed in my likes, matches and conversations, oldest first",
        description="Following the cursor neither skips nor repeats. A page may be short before the last.",
        operation_id="changes_list",
        parameters=[
            LIMIT_PARAMETER,
            OpenApiParameter(
                "cursor", str, description="From the last reply. Leave it out to start at the beginning, or send `now`."
            ),
        ],
        responses=serializers.ChangePageSerializer,
    )
    def changes(self, request: Request) -> Response:
        viewer = member_id(request)
        start = change_pages.Position(viewer, cursors.starting_point(viewer, request.query_params.get("cursor")))
        page = change_pages.read_pages([start], read_limit(request))[start]
        cursor = cursors.cursor_at(viewer, page.last_number)
        link = link_with_cursor(request, cursor) if page.has_more else None
        return Response({"results": page.changes, "next": link, "cursor": cursor})

    @extend_schema(summary="Count my unread messages, notifications and likes", responses=serializers.UnreadSerializer)
    def unread(self, request: Request) -> Response:
        return Response(reading.unread_counts(member_id(request)))
