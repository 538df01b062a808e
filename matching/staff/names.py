"""The index by which staff find any word of a name, whatever its case, accents and punctuation."""

import re
import unicodedata

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from cmb.sql import Statement, insert_many
from matching.staff.models import NameWord

CHUNK = 2000
MOST_TERMS = 6
# Letters that Unicode does not take apart, and the marks that people type for an apostrophe.
_PLAIN = str.maketrans(
    dict(zip("øłđðħ\u0131", "olddhi", strict=True))
    | {"æ": "ae", "œ": "oe", "þ": "th"}
    | dict.fromkeys("`\u2018\u2019\u02bb\u02bc", "'")
)
_named = Statement("SELECT id, name FROM people_profile WHERE id BETWEEN :first AND :last")
_stored = Statement("SELECT id, profile_id, word FROM staff_nameword WHERE profile_id BETWEEN :first AND :last")


def words_of(name: str) -> set[str]:
    """O'Hara is filed under both "ohara" and "hara"."""
    return {*_terms(name), *re.findall(r"\w+", _folded(name))}


def index(first: int, last: int) -> None:
    """Bring the words of the profiles in this range of ids into line with their names."""
    for start in range(first, last + 1, CHUNK):
        ids = {"first": start, "last": min(start + CHUNK - 1, last)}
        with transaction.atomic(savepoint=False):
            wanted = {(pk, word) for pk, name in _named.rows(**ids) for word in words_of(name)}
            held = {(profile, word): pk for pk, profile, word in _stored.rows(**ids)}
            if outdated := [pk for key, pk in held.items() if key not in wanted]:
                NameWord.objects.filter(pk__in=outdated).delete()
            if missing := sorted(wanted - held.keys()):
                insert_many(NameWord, ("profile_id", "word"), missing, "ON CONFLICT DO NOTHING")


def find(text: str, most: int) -> list[int]:
    """Those in whose name each word of the text begins a word."""
    if not (terms := sorted(_terms(text), key=len, reverse=True)[:MOST_TERMS]):
        return []
    found = _beginning(terms[0])
    for term in terms[1:]:
        found = found.filter(Exists(_beginning(term).filter(profile=OuterRef("profile"))))
    return list(dict.fromkeys(found.order_by("word", "profile_id").values_list("profile", flat=True)[:most]))


def _beginning(term: str) -> QuerySet[NameWord]:
    return NameWord.objects.filter(word__gte=term, word__lt=f"{term}\U0010ffff")


def _terms(text: str) -> list[str]:
    return re.findall(r"\w+", _folded(text).replace("'", ""))


def _folded(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text).casefold()
    return "".join(one for one in letters if not unicodedata.category(one).startswith("M")).translate(_PLAIN)
