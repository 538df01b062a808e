"""One invented member, and whatever a request of theirs needs to exist. The API's tests use it too."""

import io
import secrets
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache, cached_property
from typing import Any

from django.contrib.auth.hashers import make_password
from django.utils import timezone
from PIL import Image

from matching.accounts import verification
from matching.accounts.models import Verification
from matching.chat.messages import send_message
from matching.contacts import hiding
from matching.decisions.models import Verdict
from matching.decisions.services import decide
from matching.people import photos, tokens
from matching.people.models import Photo, Profile, Token
from matching.people.services import create_profile
from matching.safety.blocks import block
from raffles.entries import earning
from raffles.lifecycle import draws, schedule
from raffles.models import Award, Kind, Raffle, SourceKind

PASSWORD = "an invented passphrase"
CENTRE = {"latitude": 40.75, "longitude": -73.98}

_password_hash = cache(lambda: make_password(PASSWORD))


def new_address() -> str:
    return f"{secrets.token_hex(8)}@example.com"


def invent(**fields: Any) -> Profile:
    """By default everyone suits everyone."""
    usual = {"name": "Invented", "gender": 1, "seeks": 7, "birth_date": date(1995, 1, 1), **CENTRE}
    return create_profile(**{"email": new_address(), "password_hash": _password_hash(), **usual, **fields})


def sign_in(member: Profile) -> str:
    """A token that is already in use, as nearly every request's is."""
    token = tokens.issue(member.pk)
    Token.objects.filter(profile=member).update(last_used=timezone.now())
    return token


def picture() -> bytes:
    file = io.BytesIO()
    Image.new("RGB", (400, 400), "teal").save(file, "JPEG", comment=secrets.token_hex())  # No two files are equal.
    return file.getvalue()


@dataclass(frozen=True)
class Partner:
    profile: Profile
    match: str


class Scene:
    """Methods make something new at each call, for requests that use it up. Properties make it once."""

    def __init__(self, member: Profile) -> None:
        self.member = member
        self.people: list[Profile] = []
        self.secret = f"Said in private {secrets.token_hex(4)}"

    def neighbour(self) -> Profile:
        self.people.append(invent())
        return self.people[-1]

    def admirer(self) -> Profile:
        other = self.neighbour()
        decide(other.pk, self.member.pk, Verdict.LIKE, note=self.secret)
        return other

    def new_partner(self) -> Partner:
        other = self.admirer()
        match = decide(self.member.pk, other.pk, Verdict.LIKE).match
        assert match
        partner = Partner(other, match.public_id)
        self.message_from(partner)
        return partner

    @cached_property
    def partner(self) -> Partner:
        return self.new_partner()

    def message_from(self, partner: Partner) -> str:
        sent, _ = send_message(partner.profile.pk, partner.match, text=self.secret, client_id=secrets.token_hex(8))
        return str(sent["id"])

    def passed(self) -> Profile:
        other = self.neighbour()
        decide(self.member.pk, other.pk, Verdict.PASS)
        return other

    def liked(self) -> Profile:
        other = self.neighbour()
        decide(self.member.pk, other.pk, Verdict.LIKE)
        return other

    def hidden_from(self) -> str:
        hiding.add(self.member.pk, [new_address()])
        return hiding.entries_of(self.member.pk).latest("pk").public_id

    def blocked(self) -> Profile:
        other = invent()
        block(self.member.pk, other.pk)
        return other

    def device(self) -> str:
        sign_in(self.member)
        return Token.objects.filter(profile=self.member).latest("pk").public_id

    def only_photos(self, count: int) -> list[str]:
        photos.discard(Photo.objects.filter(profile=self.member))
        Profile.objects.filter(pk=self.member.pk).update(photo_keys="")
        return [photos.add_photo(self.member.pk, io.BytesIO(picture())).key for _ in range(count)]

    @property
    def email(self) -> str:
        return Profile.objects.get(pk=self.member.pk).email

    def ticket(self, email: str) -> str:
        return verification.ticket_of(Verification.objects.create(email=email))

    def open_raffle(self) -> Raffle:
        now = timezone.now()
        raffle = Raffle.objects.create(
            title="Invented",
            slug=secrets.token_hex(8),
            rules="None.",
            opens_at=now,
            closes_at=now + timedelta(days=1),
            source_kind=SourceKind.SECRET,
        )
        raffle.prizes.create(name="Mug")
        raffle.triggers.create(key="join", label="Join")
        raffle.triggers.create(key="friend", label="Bring a friend", kind=Kind.REFERRAL)
        return schedule.publish(raffle.pk, "benchmark")

    def enter_raffle(self) -> Raffle:
        raffle = self.open_raffle()
        earning.enter(raffle, self.member.pk, "join")
        return raffle

    @cached_property
    def entered_raffle(self) -> Raffle:
        return self.enter_raffle()

    @cached_property
    def drawn_raffle(self) -> Raffle:
        raffle = self.enter_raffle()
        Raffle.objects.filter(pk=raffle.pk).update(closes_at=timezone.now())
        draws.close_if_due(raffle.pk)
        draws.draw(raffle.pk, "benchmark")
        return raffle

    def won_raffle(self) -> Raffle:
        raffle = self.enter_raffle()
        winner = raffle.entrants.get()
        Award.objects.create(raffle=raffle, entrant=winner, prize="Mug", spot=True, claim_by=raffle.closes_at)
        return raffle
