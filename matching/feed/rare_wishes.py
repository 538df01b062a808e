"""Finding the few who meet a rare wish in PostgreSQL's index of answers, in place of reading a city from Redis."""

from itertools import product

import numpy as np
from django.db import connection

from cmb.sql import Statement
from matching.people import grid
from matching.people.attributes.packing import Demand, layout_in
from matching.people.geo import KM_PER_DEGREE, Records
from matching.people.preferences import CONDITIONS, DEALBREAKERS, GENDER_NAMES, conditions_sql, today

# A wish is rare if at most this share meets it, in a sample of at least this many neighbours.
RARE = 0.02
SAMPLE = 500
# If more than this many meet it, the geo index will soon find enough.
MOST_FOUND = 3000
MOST_TERMS = 200

_BAND = grid.ROWS_PER_DEGREE * grid.EQUATOR_COLUMNS  # The cells of one degree of latitude.
# The expression of the index `profile_options`. A term is CODE.GENDER.BAND, which keeps its list short.
_TERMS_SQL = f"""array_to_tsvector(string_to_array(rtrim(replace(c.packed_options || ' ', ' ',
    '.' || CAST(c.gender AS text) || '.' || CAST(c.cell / {_BAND} AS text) || ' ')), ' '))"""
_SUIT_SQL = " AND ".join(conditions_sql([one for one in CONDITIONS if one is not DEALBREAKERS]).values())
_meeting = Statement(
    f"""SELECT found.* FROM people_profile v, LATERAL (
        SELECT c.id, c.packed_record FROM people_profile c WHERE c.status = 'active' AND c.packed_options <> ''
        AND {_TERMS_SQL} @@ CAST(:query AS tsquery) AND {_SUIT_SQL} LIMIT :most) found WHERE v.id = :viewer"""
)


def find_if_rare(me: np.void, sample: Records) -> list[int] | None:
    """The ids of everyone who may suit this person, or None if the geo index is the quicker way to them."""
    layout = layout_in(me)
    demands = layout.demands(me) if connection.vendor == "postgresql" else []
    if not demands or np.all([~sample[one.lacks] & one.bits for one in demands], axis=0).mean() > RARE:
        return None
    terms = _terms(me, demands)
    if not all(terms) or sum(map(len, terms)) > MOST_TERMS:
        return None
    query = " & ".join(f"({' | '.join(some)})" for some in terms)
    rows = _meeting.rows(viewer=int(me["id"]), query=query, most=MOST_FOUND + 1, today=today())
    if len(rows) > MOST_FOUND:
        return None
    found = layout.joined(np.array([row[:1] for row in rows], [("id", "<u4")]), layout.read(row[1] for row in rows))
    return list(found["id"][DEALBREAKERS.holds(me, found, today()) & DEALBREAKERS.holds(found, me, today())].tolist())


def _terms(me: np.void, demands: list[Demand]) -> list[list[str]]:
    """Whoever suits this person has a term of each list."""
    latitude, reach = int(me["cell"]) / _BAND, int(me["max_distance_km"]) / KM_PER_DEGREE + 0.02
    bands = range(int(max(0, latitude - reach)), int(min(180, latitude + reach)) + 1)
    genders = [bit for bit in GENDER_NAMES if bit & me["seeks"]]
    return [[f"{code}.{gender}.{band}" for code, gender, band in product(one.codes, genders, bands)] for one in demands]
