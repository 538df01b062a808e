"""Takes RevenueCat's events. They come late, twice and out of order, so each only says whom to look up."""

import msgspec
from django.http import HttpRequest, HttpResponse
from django.urls import path
from django.utils.crypto import constant_time_compare
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from billing import jobs, revenuecat
from matching.people.access import find_ids


class Event(msgspec.Struct):
    app_user_id: str | None = None
    original_app_user_id: str | None = None
    aliases: list[str] | None = None
    transferred_from: list[str] | None = None
    transferred_to: list[str] | None = None

    def app_user_ids(self) -> list[str]:
        others = [*(self.aliases or ()), *(self.transferred_from or ()), *(self.transferred_to or ())]
        return [one for one in (self.app_user_id, self.original_app_user_id, *others) if one]


class Delivery(msgspec.Struct):
    event: Event


@csrf_exempt
@require_POST
def receive(request: HttpRequest) -> HttpResponse:
    expected = revenuecat.WEBHOOK_AUTHORIZATION
    if not (expected and constant_time_compare(request.headers.get("Authorization", ""), expected)):
        return HttpResponse(status=401)
    try:
        event = msgspec.json.decode(request.body, type=Delivery).event
    except msgspec.DecodeError as error:
        return HttpResponse(str(error), "text/plain", status=400)
    for member in find_ids(event.app_user_ids()):
        jobs.sync_member.enqueue_durably(str(member))
    return HttpResponse()  # Anything but 200 is retried, so an event about nobody here gets it too.


urlpatterns = [path("revenuecat/", receive)]
