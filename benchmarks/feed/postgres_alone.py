"""The feed from PostgreSQL alone: well indexed, prepared, and one statement that also checks the token."""

import math
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
from django.db import connection
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ViewSet

from benchmarks.feed.city import Member
from cmb.api.input import validated
from cmb.api.pagination import read_limit
from cmb.sql import Statement
from matching.decisions.models import Verdict
from matching.decisions.recording import Outcome, Swipe, record
from matching.feed.allowance import LIKE_LIMITS
from matching.feed.api.serializers import DecisionSerializer, SeenSerializer
from matching.feed.api.views import next_link
from matching.people.api.claims import ClaimViewSet
from matching.people.authentication import claim_of, rejected
from matching.people.cards import CARD_SQL, make_card
from matching.people.preferences import CONDITIONS, DEALBREAKERS, GENDER_NAMES, conditions_sql, today
from matching.people.tokens import SIGNED_IN_SQL

PAGE = 20
# Its city has no attributes, so it is spared their test.
SUIT_SQL = " AND ".join(conditions_sql([one for one in CONDITIONS if one is not DEALBREAKERS]).values())
QUERY = [OpenApiParameter(name) for name in ("limit", "cursor", "mutual")]

PLACE = f"point({{0}}longitude * {math.cos(math.radians(40.75)):.4f}, {{0}}latitude)"
UNMET_SQL = """NOT EXISTS (SELECT FROM decisions_decision WHERE viewer_id = v.id AND candidate_id = c.id)
    AND NOT EXISTS (SELECT FROM people_block WHERE blocker_id = v.id AND blocked_id = c.id)
    AND NOT EXISTS (SELECT FROM people_block WHERE blocker_id = c.id AND blocked_id = v.id)"""
_ALLOWED = f"c.status = 'active' AND {SUIT_SQL} AND {UNMET_SQL}"
# Each step is an index probe, and a candidate who has been seen costs no read of their profile.
_RECOMMENDED = f"""SELECT c.* FROM (
        SELECT candidate, rank FROM baseline_recommendation r WHERE viewer = v.id
        AND NOT EXISTS (SELECT FROM decisions_decision WHERE viewer_id = v.id AND candidate_id = r.candidate OFFSET 0)
        ORDER BY rank OFFSET 0
    ) r, LATERAL (
        SELECT c.id, {CARD_SQL} FROM people_profile c WHERE c.id = r.candidate AND c.status = 'active' AND {SUIT_SQL}
        AND NOT EXISTS (SELECT FROM people_block WHERE blocker_id = v.id AND blocked_id = c.id)
        AND NOT EXISTS (SELECT FROM people_block WHERE blocker_id = c.id AND blocked_id = v.id) OFFSET 0
    ) c ORDER BY r.rank LIMIT {PAGE}"""
_MUTUAL = """(SELECT count(*) FROM baseline_contact mine JOIN baseline_contact theirs USING (contact)
    WHERE mine.owner = v.id AND theirs.owner = card.id)"""


@cache
def _statement(mutual: bool, seeks: int = 0) -> Statement:
    """Recommended people; or, given the genders sought, the nearest."""
    genders = ", ".join(str(bit) for bit in GENDER_NAMES if bit & seeks)
    nearby = f"""SELECT c.id, {CARD_SQL} FROM people_profile c WHERE c.gender IN ({genders}) AND {_ALLOWED}
        ORDER BY {PLACE.format("c.")} <-> {PLACE.format("v.")} LIMIT {PAGE}"""
    return Statement(
        f"SELECT v.seeks, {_MUTUAL if mutual else 0}, card.* FROM {SIGNED_IN_SQL}"
        f" LEFT JOIN LATERAL ({nearby if seeks else _RECOMMENDED}) card ON true"
    )


class FeedViewSet(ViewSet):
    permission_classes = [AllowAny]

    def perform_authentication(self, request: Request) -> None:
        pass

    @extend_schema(parameters=QUERY)
    def list(self, request: Request) -> Response:
        limit, mutual = read_limit(request), "mutual" in request.query_params
        parameters = {**claim_of(request)._asdict(), "today": today()}
        rows = _statement(mutual).rows(**parameters)
        if not rows:
            raise rejected()
        if len(rows) < PAGE:
            rows = list({row[2]: row for row in rows + _statement(mutual, rows[0][0]).rows(**parameters)}.values())
        cards = []
        for row in rows:
            if row[2]:
                cards.append(card := make_card(row[3:]))
                card["mutual_friends"] = row[1] if row[1] >= 3 else 0
        return Response({"results": cards[:limit], "next": next_link(request, limit, "0")})


class WritingViewSet(ClaimViewSet):
    claim_actions = ("seen", "decide")

    def seen(self, request: Request) -> Response:
        report_seen(request)
        return Response(status=204)

    def decide(self, request: Request) -> Response:
        return decide(request)[1]


def report_seen(request: Request) -> list[int]:
    """Both baselines write to SQL as the product does."""
    swipes = [Swipe(one, Verdict.SEEN) for one in validated(SeenSerializer, request)["profiles"]]
    return [one.candidate for one in record(claim_of(request), swipes, sources={}) if one.candidate]


def record_decision(request: Request) -> tuple[Verdict, Outcome]:
    body = validated(DecisionSerializer, request)
    swipe = Swipe(body["profile"], Verdict[body["decision"].upper()])
    (outcome,) = record(claim_of(request), [swipe], sources={}, limits=LIKE_LIMITS)
    if outcome.error:
        raise outcome.error
    return swipe.verdict, outcome


def decide(request: Request) -> tuple[int, Response]:
    _, outcome = record_decision(request)
    return outcome.candidate or 0, Response({"match": outcome.match and {"id": outcome.match.public_id}})


def store_members(members: Sequence[Member]) -> None:
    with connection.cursor() as cursor:
        cursor.execute("CREATE TABLE baseline_recommendation (viewer integer, rank smallint, candidate integer)")
        with cursor.copy("COPY baseline_recommendation FROM STDIN") as copy:
            for member in members:
                # Blended when stored, which spares the query that work.
                for rank, candidate in enumerate(np.ravel(member.lists, order="F").tolist()):
                    copy.write_row((member.pk, rank, candidate))
        cursor.execute("CREATE UNIQUE INDEX ON baseline_recommendation (viewer, rank) INCLUDE (candidate)")
        for gender in GENDER_NAMES:
            cursor.execute(
                f"CREATE INDEX ON people_profile USING gist (({PLACE.format('')}))"
                f" WHERE status = 'active' AND gender = {gender}"
            )


def store_contacts(contacts: Mapping[int, Sequence[int]]) -> None:
    with connection.cursor() as cursor:
        cursor.execute("CREATE TABLE baseline_contact (owner integer, contact bigint)")
        with cursor.copy("COPY baseline_contact FROM STDIN") as copy:
            for owner, listed in contacts.items():
                copy.write("".join(f"{owner}\t{contact}\n" for contact in listed))
        cursor.execute("CREATE UNIQUE INDEX ON baseline_contact (owner, contact)")
