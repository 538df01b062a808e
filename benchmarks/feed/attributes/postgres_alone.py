"""A rare wish in PostgreSQL alone: a narrow table with a GIN index of answers and a GiST index of places."""

from collections.abc import Iterable
from functools import cache

from django.db import connection
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from benchmarks.feed import postgres_alone
from benchmarks.feed.attributes.population import OPTIONS, Population
from benchmarks.feed.postgres_alone import PAGE, PLACE, SUIT_SQL, UNMET_SQL
from cmb.sql import Statement
from matching.people.authentication import claim_of, rejected
from matching.people.cards import CARD_SQL, make_card
from matching.people.preferences import DEALBREAKERS, TRAIT_COLUMNS, today
from matching.people.tokens import SIGNED_IN_SQL

PLANS = ("answers", "places")
_CODES = {pair: n for n, pair in enumerate((key, one) for key, options in OPTIONS.items() for one in options)}


@cache
def _statement(plan: str, gender: int, wishes: int) -> Statement:
    """The request says what the statement should be, which spares the baseline a look-up."""
    mine = " AND ".join(
        f"c.codes && (SELECT codes FROM baseline_wish WHERE viewer = :viewer AND number = {n})" for n in range(wishes)
    )
    # OFFSET 0 keeps the planner from reading in the order of places.
    found = f"SELECT * FROM baseline_person c WHERE c.gender = {gender} AND {mine} {'OFFSET 0' * (plan == 'answers')}"
    nearest = f"""SELECT c.id FROM ({found}) c WHERE {SUIT_SQL} AND {DEALBREAKERS.sql("c", "v")} AND {UNMET_SQL}
        ORDER BY {PLACE.format("c.")} <-> {PLACE.format("v.")} LIMIT {PAGE}"""
    return Statement(
        f"""SELECT card.* FROM {SIGNED_IN_SQL} LEFT JOIN LATERAL (
            SELECT c.id, {CARD_SQL} FROM ({nearest}) nearest JOIN people_profile c ON c.id = nearest.id) card ON true"""
    )


class FeedViewSet(postgres_alone.FeedViewSet):
    @extend_schema(parameters=[OpenApiParameter(name) for name in ("plan", "gender", "wishes")])
    def list(self, request: Request) -> Response:
        asked = request.query_params
        statement = _statement(asked["plan"], int(asked["gender"]), int(asked["wishes"]))
        if not (rows := statement.rows(**claim_of(request)._asdict(), today=today())):
            raise rejected()
        return Response({"results": [make_card(row[1:]) for row in rows if row[0]]})


def store(population: Population, members: Iterable[int]) -> None:
    with connection.cursor() as cursor:
        cursor.execute("CREATE TEMPORARY TABLE answers (id integer, codes integer[])")
        with cursor.copy("COPY answers FROM STDIN") as copy:
            for pk, answers in enumerate(population.answers, 1):
                chosen = ((key, one) for key, one in answers.items() if key in OPTIONS)
                pairs = ((key, one) for key, some in chosen for one in ([some] if isinstance(some, str) else some))
                copy.write(f"{pk}\t{{{','.join(str(_CODES[pair]) for pair in pairs)}}}\n")
        columns = ", ".join([*TRAIT_COLUMNS, "x, y, z, reach, latitude, longitude, packed_dealbreakers, codes"])
        cursor.execute(
            f"CREATE TABLE baseline_person AS SELECT {columns} FROM people_profile JOIN answers USING (id)"
            " WHERE status = 'active' ORDER BY gender, cell"
        )
        for gender in (1, 2):
            for index in ("gin (codes)", f"gist (({PLACE.format('')}))"):
                cursor.execute(f"CREATE INDEX ON baseline_person USING {index} WHERE gender = {gender}")
        cursor.execute("CREATE TABLE baseline_wish (viewer integer, number integer, codes integer[])")
        for member in members:
            for number, (key, wish) in enumerate(population.wishes[member - 1].items()):
                codes = [_CODES[key, one] for one in wish["any_of"]]
                cursor.execute("INSERT INTO baseline_wish VALUES (%s, %s, %s)", [member, number, codes])
        cursor.execute("VACUUM ANALYZE baseline_person, baseline_wish")
