"""A request that succeeds, for every operation of the API. The benchmark times them, and the tests vary them."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import msgspec
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

from benchmarks.api.provider import id_token, notification
from benchmarks.api.scene import CENTRE, PASSWORD, Scene, invent, new_address, picture
from cmb.api.middleware import API_PREFIX
from matching.accounts.models import ProviderLink
from matching.chat import messages
from matching.chat.models import Notification
from matching.people.links import photo_links
from matching.safety import appeals, sanctions
from matching.verification import phone_codes, selfies
from matching.verification.models import PhoneCode, PhoneNumber, Selfie

PAGE = 5


@dataclass(frozen=True)
class Call:
    body: dict[str, Any] | None = None
    path: dict[str, str] = field(default_factory=dict)
    query: dict[str, Any] = field(default_factory=dict)
    file: bytes | None = None

    def request(self, operation: str) -> tuple[str, str, bytes, str]:
        """The method, the URL, the body and its type."""
        method, path = operation.split()
        url = API_PREFIX + path.format_map(self.path) + (f"?{urlencode(self.query)}" if self.query else "")
        if self.file:
            form = encode_multipart(BOUNDARY, {"file": SimpleUploadedFile("photo.jpg", self.file)})
            return method, url, form, MULTIPART_CONTENT
        return method, url, b"" if self.body is None else msgspec.json.encode(self.body), "application/json"


def _plain(scene: Scene) -> Call:
    return Call()


def _page(scene: Scene, **path: str) -> Call:
    return Call(path=path, query={"limit": PAGE})


def _through_provider(scene: Scene) -> Call:
    token = id_token(scene.member.public_id, scene.email, "google", hd="example.com")
    return Call({"provider": "google", "id_token": token})


def _apple_notification(scene: Scene) -> Call:
    leaver = invent()
    ProviderLink.objects.create(profile=leaver, provider="apple", subject=leaver.public_id)
    return Call({"payload": notification("consent-revoked", leaver.public_id)})


def _appeal(scene: Scene) -> Call:
    banned = invent()
    token = appeals.token_for(banned, sanctions.ban(banned.pk, by=None))
    return Call({"appeal_token": token, "text": "Please look again."})


def _sign_up(scene: Scene) -> Call:
    about = {"name": "Invented", "gender": "woman", "birth_date": "1995-01-01", "seeks": ["man"], **CENTRE}
    return Call({"ticket": scene.ticket(new_address()), "password": PASSWORD, **about})


def _fetch_photo(scene: Scene) -> Call:
    (link,) = photo_links(scene.member.public_id, scene.only_photos(1)[0], "{}")
    return Call(path={"key": link["key"]}, query=dict(parse_qsl(urlsplit(link["url"]).query)))


def _add_photo(scene: Scene) -> Call:
    scene.only_photos(0)
    return Call(file=picture())


def _read_notification(scene: Scene) -> Call:
    scene.message_from(scene.partner)
    newest = Notification.objects.filter(owner=scene.member).latest("created_at")
    return Call({"ids": [newest.public_id]})


def _retract(scene: Scene) -> Call:
    match = scene.partner.match
    message, _ = messages.send_message(scene.member.pk, match, text="Oops", client_id=secrets.token_hex(8))
    return Call(path={"id": match, "message": message["id"]})


def _report(scene: Scene) -> Call:
    partner = scene.partner
    return Call({"profile": partner.profile.public_id, "reason": "spam", "message": scene.message_from(partner)})


def _number(scene: Scene) -> str:
    return f"+121255501{scene.member.pk % 100:02}"  # Set aside for fiction.


def _ask_for_text(scene: Scene) -> Call:
    PhoneCode.objects.filter(profile=scene.member).delete()
    return Call({"phone": _number(scene)})


def _verify_phone(scene: Scene) -> Call:
    PhoneNumber.objects.filter(profile=scene.member).delete()
    asked, _ = PhoneCode.objects.update_or_create(profile=scene.member, defaults={"number": _number(scene)})
    return Call({"code": phone_codes.code_of(asked)})


def _ask_for_pose(scene: Scene) -> Call:
    scene.only_photos(1)
    selfies.withdraw(scene.member.pk)
    Selfie.objects.create(profile=scene.member, pose="thumb_up.smile")  # A new one would be random.
    return Call()


def _send_selfie(scene: Scene) -> Call:
    _ask_for_pose(scene)
    return Call(file=picture())


CALLS: dict[str, Callable[[Scene], Call]] = {
    "POST auth/code/": lambda s: Call({"email": s.email}),
    "POST auth/verify/": lambda s: Call({"ticket": s.ticket(s.email)}),
    "POST auth/sign-up/": _sign_up,
    "POST auth/sign-in/": lambda s: Call({"email": s.email, "password": PASSWORD}),
    "POST auth/provider/": _through_provider,
    "POST auth/apple-notifications/": _apple_notification,
    "POST auth/reset-password/": lambda s: Call({"ticket": s.ticket(s.email), "password": PASSWORD}),
    "POST auth/appeal/": _appeal,
    "POST auth/sign-out/": _plain,
    "GET account/": _plain,
    "PUT account/password/": lambda s: Call({"current_password": PASSWORD, "password": PASSWORD}),
    "PUT account/email/": lambda s: Call({"current_password": PASSWORD, "ticket": s.ticket(new_address())}),
    "GET account/devices/": _page,
    "DELETE account/devices/": _plain,
    "DELETE account/devices/{id}/": lambda s: Call(path={"id": s.device()}),
    "GET verification/": _plain,
    "POST verification/phone/code/": _ask_for_text,
    "POST verification/phone/": _verify_phone,
    "POST verification/pose/": _ask_for_pose,
    "POST verification/selfie/": _send_selfie,
    "DELETE verification/selfie/": _plain,
    "GET attributes/": _plain,
    "GET me/": _plain,
    "PATCH me/": lambda s: Call({"bio": secrets.token_hex(8), "prompts": [{"question": "Tea?", "answer": "Yes."}]}),
    "POST me/photos/": _add_photo,
    "PUT me/photos/order/": lambda s: Call({"keys": s.only_photos(2)[::-1]}),
    "DELETE me/photos/{key}/": lambda s: Call(path={"key": s.only_photos(1)[0]}),
    "GET photos/{key}/": _fetch_photo,
    "GET profiles/{id}/": lambda s: Call(path={"id": s.partner.profile.public_id}),
    "PUT contacts/": lambda s: Call({"contacts": [new_address() for _ in range(20)]}),
    "GET contacts/": _plain,
    "DELETE contacts/": _plain,
    "POST hidden-from/": lambda s: Call({"contacts": [new_address() for _ in range(20)]}),
    "GET hidden-from/": _page,
    "DELETE hidden-from/{id}/": lambda s: Call(path={"id": s.hidden_from()}),
    "DELETE hidden-from/": _plain,
    "GET feed/": _page,
    "POST swipes/": lambda s: Call({"swipes": [{"profile": s.neighbour().public_id, "decision": "like"}]}),
    "POST seen/": lambda s: Call({"profiles": [s.neighbour().public_id]}),
    "POST decisions/": lambda s: Call({"profile": s.admirer().public_id, "decision": "like", "note": "Hello"}),
    "POST decisions/undo/": lambda s: Call({"profile": s.passed().public_id}),
    "POST decisions/look-again/": lambda s: Call({"decisions": ["seen"]}),
    "GET likes/": _page,
    "GET likes/sent/": _page,
    "DELETE likes/sent/{profile}/": lambda s: Call(path={"profile": s.liked().public_id}),
    "GET matches/": _page,
    "GET matches/{id}/": lambda s: Call(path={"id": s.partner.match}),
    "DELETE matches/{id}/": lambda s: Call(path={"id": s.new_partner().match}),
    "GET conversations/": _page,
    "GET changes/": _page,
    "GET unread/": _plain,
    "GET matches/{id}/messages/": lambda s: _page(s, id=s.partner.match),
    "POST matches/{id}/messages/": lambda s: Call(
        {"text": "Coffee?", "client_id": secrets.token_hex(8)}, {"id": s.partner.match}
    ),
    "DELETE matches/{id}/messages/{message}/": _retract,
    "POST matches/{id}/read/": lambda s: Call({"message": s.message_from(s.partner)}, {"id": s.partner.match}),
    "GET notifications/": _page,
    "POST notifications/read/": _read_notification,
    "GET notifications/settings/": _plain,
    "PUT notifications/settings/": lambda s: Call({"muted": ["noon_batch"]}),
    "GET notifications/web-push-key/": _plain,
    "PUT notifications/push-token/": lambda s: Call({"service": "fcm", "token": secrets.token_hex(80)}),
    "DELETE notifications/push-token/": _plain,
    "GET blocks/": _page,
    "POST blocks/": lambda s: Call({"profile": s.new_partner().profile.public_id}),
    "DELETE blocks/{profile}/": lambda s: Call(path={"profile": s.blocked().public_id}),
    "POST reports/": _report,
    "GET account/export/": _plain,
    "DELETE account/": _plain,
    "POST auth/delete-account/": lambda s: Call({"ticket": s.ticket(s.email)}),
    # Last, since they leave the heavy member in many raffles, and an export or a deletion visits each.
    "GET raffles/{slug}/": lambda s: Call(path={"slug": s.entered_raffle.slug}),
    "GET raffles/{slug}/entries/": lambda s: _page(s, slug=s.entered_raffle.slug),
    "POST raffles/{slug}/entries/": lambda s: Call({"trigger": "join"}, {"slug": s.open_raffle().slug}),
    "GET raffles/{slug}/me/": lambda s: Call(path={"slug": s.entered_raffle.slug}),
    "GET raffles/{slug}/referral/": lambda s: Call(path={"slug": s.entered_raffle.slug}),
    "GET raffles/{slug}/results/": lambda s: Call(path={"slug": s.drawn_raffle.slug}),
    "POST raffles/{slug}/decline/": lambda s: Call({"spot": True}, {"slug": s.won_raffle().slug}),
    "POST raffles/{slug}/claim/": lambda s: Call({"details": "1 Invented Street"}, {"slug": s.won_raffle().slug}),
    "GET raffles/": _page,
}
