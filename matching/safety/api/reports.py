from datetime import timedelta
from typing import Any

from drf_spectacular.utils import OpenApiExample, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ViewSet

from cmb.api.input import validated
from cmb.throttling import Throttle
from matching.people.access import find_id
from matching.people.api.serializers import ProfileReferenceSerializer, PublicIdField
from matching.people.authentication import member_id
from matching.safety import reports
from matching.safety.models import LONGEST_DETAILS, ReportReason

REPORTING = Throttle("reports", 30, timedelta(hours=1))

_EXAMPLE = {"profile": "5f0c1e9ab7d2446c8e31a0f7", "reason": "scam", "details": "Asked me for money.", "block": True}


class NewReportSerializer(ProfileReferenceSerializer):
    reason = serializers.ChoiceField(ReportReason.values)
    details = serializers.CharField(max_length=LONGEST_DETAILS, allow_blank=True, required=False)
    message = PublicIdField(required=False, help_text="The id of a message that they sent me.")
    block = serializers.BooleanField(default=False, help_text="Block them as well.")


class ReportSerializer(serializers.Serializer[Any]):
    id = serializers.CharField(source="public_id")
    created_at = serializers.DateTimeField()


class ReportViewSet(ViewSet):
    @extend_schema(
        summary="Report a person or a message",
        description="It works for any id that I hold, even after an unmatch, a block or the account's deletion."
        " The other person is not told.",
        request=NewReportSerializer,
        responses={201: ReportSerializer},
        examples=[OpenApiExample("A scam", _EXAMPLE, request_only=True)],
    )
    def create(self, request: Request) -> Response:
        body, reporter = validated(NewReportSerializer, request), member_id(request)
        REPORTING.spend(reporter)
        report = reports.file_report(reporter, find_id(body.pop("profile")), **body)
        return Response(ReportSerializer(report).data, 201)
