from drf_spectacular.utils import OpenApiExample, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ViewSet

from cmb.api.input import validated
from cmb.errors import DomainError
from matching.people.api.serializers import MeSerializer
from matching.people.authentication import member_id
from matching.people.models import Profile
from matching.people.services import update_own_profile

_CHANGES = {
    "Move": {"latitude": 40.73, "longitude": -73.99},
    "Preferences": {"seeks": ["woman", "nonbinary"], "min_age": 27, "max_age": 38, "max_distance_km": 25},
    "Words": {"bio": "New in town.", "prompts": [{"question": "A perfect Sunday", "answer": "Bagels, then a film."}]},
    "Pause": {"paused": True},
}
_FIXED = {"birth_date": "Only staff can correct a birth date.", "email": "Change it with PUT /api/v1/account/email/."}


def _refuse_fixed_changes(request: Request) -> None:
    """DRF would drop them without a word. Sending back the present value is fine."""
    body = dict(request.data)
    for name, advice in _FIXED.items():
        if name in body:
            present = Profile.objects.values_list(name, flat=True).get(pk=member_id(request))
            if body[name] != str(present):
                raise DomainError(advice, field=name, field_code="read_only")


class MeViewSet(ViewSet):
    @extend_schema(summary="Read my profile, place and preferences", responses=MeSerializer)
    def retrieve(self, request: Request) -> Response:
        return Response(MeSerializer(Profile.objects.get(pk=member_id(request))).data)

    @extend_schema(
        summary="Change my profile, place or preferences",
        description="Moves to another cell of the 1 km grid are rate-limited: 429 `throttled`, and nothing changes.",
        request=MeSerializer,
        responses=MeSerializer,
        examples=[OpenApiExample(name, body, request_only=True) for name, body in _CHANGES.items()],
    )
    def partial_update(self, request: Request) -> Response:
        changes = validated(MeSerializer, request, partial=True)
        _refuse_fixed_changes(request)
        profile = update_own_profile(member_id(request), **changes)
        return Response(MeSerializer(profile).data)
