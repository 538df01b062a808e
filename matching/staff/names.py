"""The index by which staff find any word of a name, whatever its case, accents and punctuation."""

import re
import unicodedata

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from cmb.sql import insert_many
from matching.people.models import Profile
from matching.staff.models import NameWord

CHUNK = 2000
MOST_TERMS = 6
# Letters that Unicode does not take apart, and the marks that people type for an apostrophe.
_PLAIN = str.maketrans(
    dict(zip("øłđðħ\u0131", "olddhi", strict=True))
    | {"æ": "ae", "œ": "oe", "þ": "th"}
    | dict.fromkeys("`\u2018\u2019\u02bb\u02bc", "'")
)


def words_of(name: str) -> set[str]:
    """O'Hara is filed under both "ohara" and "hara"."""
    return {*_terms(name), *re.findall(r"\w+", _folded(name))}


def index(first: int, last: int) -> None:
    """Bring the words of the profiles in this range of ids into line with their names."""
    for start in range(first, last + 1, CHUNK):
        ids = (start, min(start + CHUNK - 1, last))
        with transaction.atomic():
            named = Profile.objects.filter(pk__range=ids).values_list("pk", "name")
            wanted = {(pk, word) for pk, name in named for word in words_of(name)}
            stored = NameWord.objects.filter(profile__gte=ids[0], profile__lte=ids[1])
            held = {(profile, word): pk for pk, profile, word in stored.values_list("pk", "profile", "word")}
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
