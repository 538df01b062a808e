"""A card is what one member sees of another. It carries no coordinates, birth date, e-mail or score."""

from collections.abc import Sequence
from typing import Any

import msgspec

from cmb.sql import Statement
from matching.people.access import REACHABLE_SQL
from matching.people.grid import km_of_gap
from matching.people.links import photo_links
from matching.people.plans import terms
from matching.people.preferences import GAP_SQL, GENDER_NAMES, VERIFIED, today

Card = dict[str, Any]

_THEIR_GAP_SQL = "SELECT gap FROM decisions_decision WHERE viewer_id = c.id AND candidate_id = v.id"
# How far apart they were at the pair's first like, or else are now.
FIRST_GAP_SQL = f"COALESCE(({_THEIR_GAP_SQL}), {GAP_SQL})"
# All that `v` may learn of where `c` is. It stops following either of them once `v` may know that `c` has liked them:
# before that, a distance that stood still would give the like away.
KNOWN_GAP_SQL = f"COALESCE(({_THEIR_GAP_SQL} AND (NOT awaiting OR {terms.sees_likes_sql('v.id')})), {GAP_SQL})"
# Nor does it follow someone whom `v` has liked. No feed has those, so only `cards_for` need ask.
_MY_GAP_SQL = "SELECT gap FROM decisions_decision WHERE viewer_id = v.id AND candidate_id = c.id"
_SINCE_MY_LIKE_SQL = f"COALESCE(({_MY_GAP_SQL}), {GAP_SQL})"
CARD_SQL = (
    f"c.public_id, c.name, (:today - c.born) / 10000, c.gender, {KNOWN_GAP_SQL}, c.bio, c.prompts_json, c.photo_keys,"
    " c.photo_previews_json, c.shown_attributes_json, c.badge"
)

_decode = msgspec.json.Decoder().decode
_cards = Statement(
    f"SELECT c.id, c.held, {CARD_SQL.replace(GAP_SQL, _SINCE_MY_LIKE_SQL)} FROM people_profile v, people_profile c"
    f" WHERE v.id = :viewer AND c.id IN INTEGERS(:ids) AND {REACHABLE_SQL}"
)


def make_card(columns: Sequence[Any]) -> Card:
    """From the columns of CARD_SQL."""
    public_id, name, age, gender, gap, bio, prompts, photo_keys, previews, attributes, badge = columns
    return {
        "id": public_id,
        "name": name,
        "age": age,
        "gender": GENDER_NAMES[gender],
        "distance_km": round(km_of_gap(gap)) or 1,
        "bio": bio,
        "prompts": _decode(prompts),
        "attributes": msgspec.Raw(attributes),  # Goes into the reply as it is stored, unparsed.
        "photos": photo_links(public_id, photo_keys, previews),
        "verified": bool(badge & VERIFIED),
    }


def cards_for(viewer: int, ids: Sequence[int]) -> dict[int, Card]:
    """Cards of people whom the caller knows the viewer may see, less any who are blocked, banned or deleted."""
    rows = _cards.rows(viewer=viewer, ids=ids, today=today())
    return {row[0]: _bare(make_card(row[2:])) if row[1] else make_card(row[2:]) for row in rows}


def shown_name(name: str, *, held: bool) -> str:
    return name[:1] if held else name


def _bare(card: Card) -> Card:
    """What its matches see of a held profile."""
    nothing = {"bio": "", "prompts": [], "attributes": {}, "photos": [], "verified": False}
    return card | nothing | {"name": shown_name(card["name"], held=True)}
