from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ViewSet

from billing.models import Purchase
from matching.people.authentication import member_id


class PurchaseSerializer(serializers.ModelSerializer[Purchase]):
    class Meta:
        model = Purchase
        fields = ["product", "created_at", "expires_at"]


class PurchaseViewSet(ViewSet):
    @extend_schema(summary="List my purchases that have not expired", responses=PurchaseSerializer(many=True))
    def list(self, request: Request) -> Response:
        current = Purchase.objects.filter(profile=member_id(request)).exclude(expires_at__lte=timezone.now())
        return Response(PurchaseSerializer(current.order_by("created_at"), many=True).data)
