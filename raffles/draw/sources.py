"""Where a draw's randomness comes from, and what a value from each source must satisfy."""

import hashlib
import re
import unicodedata
from datetime import datetime, timedelta
from typing import Annotated, Literal

import msgspec

from raffles.draw import drand
from raffles.draw.errors import InvalidDraw

USUAL_DELAY = timedelta(hours=1)  # from the close to the drand round

Moment = Annotated[datetime, msgspec.Meta(tz=True)]
Assurance = Literal["provably fair", "reproducible"]
ValueCheck = Literal["verified", "unverified"]


class _Source(msgspec.Struct, tag_field="kind", frozen=True, forbid_unknown_fields=True):
    pass


class Drand(_Source, tag="drand", frozen=True):
    chain: str
    round: Annotated[int, msgspec.Meta(ge=1, le=2**36)]

    @property
    def at(self) -> datetime:
        return drand.time_of(self.round)

    def read(self, typed: str) -> str:
        """Takes the signature alone, or the whole reply of a drand relay."""
        found = re.findall(r"\b[0-9a-f]{96}\b", typed.lower())
        if len(found) != 1:
            raise InvalidDraw("Give the round's signature, which is 96 hexadecimal digits, and not its randomness.")
        return str(found[0])

    def check(self, value: str) -> ValueCheck:
        if self.chain != drand.CHAIN:
            raise InvalidDraw("The manifest names a drand chain other than quicknet.")
        if not drand.is_signature_of(self.round, value):
            raise InvalidDraw(f"The value is not drand's signature of round {self.round}.")
        return "verified"


class PublicEvent(_Source, tag="public", frozen=True):
    description: str
    at: Moment

    def read(self, typed: str) -> str:
        """One spelling for a result, so that whoever types it cannot choose among seeds by spacing or order."""
        words = re.findall(r"[0-9a-z]+", unicodedata.normalize("NFKC", typed).lower())
        if not words:
            raise InvalidDraw("The value must hold digits or the letters a to z.")
        plain = [word.lstrip("0") or "0" if word.isdigit() else word for word in words]
        return " ".join(sorted(plain, key=lambda word: (len(word), word)))

    def check(self, value: str) -> ValueCheck:
        if self.read(value) != value:
            raise InvalidDraw("The value is not in its normal form.")
        return "unverified"


class Secret(_Source, tag="secret", frozen=True):
    sha256: str

    def check(self, value: str) -> ValueCheck:
        if sha256(value.encode()) != self.sha256:
            raise InvalidDraw("The value is not the secret whose hash was published.")
        return "verified"


Source = Drand | PublicEvent | Secret


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def assurance(source: Source, manifest_published_at: datetime) -> Assurance:
    """Only a signed value that nobody could know when the manifest came out proves a draw fair."""
    return "provably fair" if isinstance(source, Drand) and manifest_published_at < source.at else "reproducible"
