"""Signing in with one click. It works only in the demo, and only as the two logins that seeding made."""

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, JsonResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST, require_safe

from matching.accounts.api.serializers import SessionSerializer
from matching.accounts.sessions import open_session
from matching.demo import people
from matching.people.models import PRESENT, Profile


@require_safe
@never_cache
def describe(request: HttpRequest) -> JsonResponse:
    place = {"latitude": people.LATITUDE, "longitude": people.LONGITUDE}
    return JsonResponse({"members": list(_logins().values("name", "email")), "city": people.CITY, "place": place})


@csrf_exempt  # It sets no cookie, and another site cannot read the reply.
@require_POST
@transaction.atomic
def sign_in(request: HttpRequest, email: str) -> JsonResponse:
    member = get_object_or_404(_logins().select_for_update(), email=email)
    return JsonResponse(SessionSerializer(open_session(member, "Demo")).data)


def _logins() -> QuerySet[Profile]:
    if not settings.DEMO:
        raise Http404
    # `CMB_DEMO` can be set by mistake, and a file can bring any address and external id.
    seeded = people.invented().filter(public_id__in=people.LOGIN_IDS.values())
    return seeded.filter(email__in=people.LOGINS, status__in=PRESENT).order_by("pk")
