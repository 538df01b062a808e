"""A cursor is the signed number of the last change that an app has read."""

from django.core import signing

from cmb.api.pagination import bad_cursor
from matching.chat.models import ChangeCounter


def _signer(viewer: int) -> signing.Signer:
    return signing.Signer(salt=f"changes of {viewer}", sep=".")


def cursor_at(viewer: int, number: int) -> str:
    return _signer(viewer).sign(str(number))


def number_in(viewer: int, cursor: str) -> int:
    try:
        return int(_signer(viewer).unsign(cursor))
    except signing.BadSignature:
        raise bad_cursor() from None


def starting_point(viewer: int, cursor: str | None) -> int:
    """No cursor is the beginning, and `now` is the end."""
    if cursor == "now":
        return ChangeCounter.objects.filter(pk=viewer).values_list("last", flat=True).first() or 0
    return number_in(viewer, cursor) if cursor else 0
