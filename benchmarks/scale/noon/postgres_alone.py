"""The noon spike's endpoints without Redis. A page is one statement, and a decision is the product's and one more."""

from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
from django.conf import settings
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from benchmarks.feed import postgres_alone
from benchmarks.feed.postgres_alone import PAGE
from cmb.api.pagination import read_limit
from cmb.sql import Statement, timestamp
from matching.contacts.services import HASH
from matching.decisions.api.serializers import match_body
from matching.decisions.models import Verdict
from matching.decisions.rules import ELIGIBLE_SQL
from matching.feed.api.views import next_link
from matching.feed.dormancy import AWAKE_SQL
from matching.learning.pace import EAGER_LIKES, LIKES_PER_REFILL, PASSES_PER_REFILL
from matching.people.authentication import claim_of, rejected
from matching.people.cards import CARD_SQL, cards_for, make_card
from matching.people.preferences import today
from matching.people.tokens import SIGNED_IN_SQL

_CONTACTS_SQL = "(SELECT hashes FROM contacts_contactlist WHERE profile_id = {})"
# Admirers alternate with the model's list. A profile is read only when its turn comes, and if it is unseen.
_page = Statement(
    f"""SELECT CASE WHEN row_number() OVER () = 1 THEN {_CONTACTS_SQL.format("v.id")} END,
        {_CONTACTS_SQL.format("card.id")}, card.*
    FROM {SIGNED_IN_SQL} LEFT JOIN LATERAL (
        SELECT c.* FROM (
            WITH admirer AS (SELECT viewer_id AS id, at FROM decisions_decision WHERE candidate_id = v.id AND awaiting)
            SELECT id, 2 * row_number() OVER (ORDER BY at DESC) AS turn FROM admirer
            UNION ALL SELECT id, 2 * place + 1
            FROM unnest((SELECT people FROM baseline_list WHERE viewer = v.id)) WITH ORDINALITY listed(id, place)
            WHERE id NOT IN (SELECT id FROM admirer) ORDER BY turn OFFSET 0
        ) proposed, LATERAL (
            SELECT c.id, {CARD_SQL} FROM people_profile c
            WHERE (SELECT 1 FROM decisions_decision WHERE viewer_id = v.id AND candidate_id = proposed.id) IS NULL
                AND c.id = proposed.id AND {ELIGIBLE_SQL} AND {AWAKE_SQL} OFFSET 0
        ) c ORDER BY turn LIMIT {PAGE}
    ) card ON true"""
)
_contacts = Statement("SELECT profile_id, hashes FROM contacts_contactlist WHERE profile_id IN INTEGERS(:ids)")
_count = {
    Verdict.LIKE: Statement(
        f"""UPDATE baseline_pace SET likes = likes + 1,
        due = due OR likes < {EAGER_LIKES} OR (likes + 1) % {LIKES_PER_REFILL} = 0 WHERE viewer = :viewer"""
    ),
    Verdict.PASS: Statement(
        f"""UPDATE baseline_pace SET passes = passes + 1,
        due = due OR (passes + 1) % {PASSES_PER_REFILL} = 0 WHERE viewer = :viewer"""
    ),
}


def count_shared(mine: bytes | None, theirs: Sequence[bytes | None]) -> list[int]:
    """In NumPy, which is several times as quick as joining a table of contacts."""
    own, lists = np.frombuffer(mine or b"", HASH), [one or b"" for one in theirs]
    hashes = np.frombuffer(b"".join(lists), HASH)
    may_be_mine = np.zeros(2**16, np.bool_)
    may_be_mine[own & 0xFFFF] = True
    places = np.flatnonzero(may_be_mine[hashes & 0xFFFF])
    places = places[own[np.searchsorted(own, hashes[places]) % max(1, len(own))] == hashes[places]]
    ends = np.cumsum([len(one) // HASH.itemsize for one in lists])
    counts = np.diff(np.searchsorted(places, ends), prepend=0).tolist()
    return [count if count >= settings.MUTUAL_FRIENDS_FROM else 0 for count in counts]


def mutual_friends(viewer: int, others: Sequence[int]) -> list[int]:
    lists = dict(_contacts.rows(ids=[viewer, *others]))
    return count_shared(lists.get(viewer), [lists.get(one) for one in others])


class FeedViewSet(postgres_alone.FeedViewSet):
    @extend_schema(parameters=postgres_alone.QUERY)
    def list(self, request: Request) -> Response:
        limit = read_limit(request)
        if not (rows := _page.rows(**claim_of(request)._asdict(), today=today(), now=timestamp(datetime.now(UTC)))):
            raise rejected()
        counts = zip(rows, count_shared(rows[0][0], [row[1] for row in rows]), strict=True)
        cards = [make_card(row[3:]) | {"mutual_friends": count} for row, count in counts if row[2]]
        return Response({"results": cards[:limit], "next": next_link(request, limit, "0")})


class WritingViewSet(postgres_alone.WritingViewSet):
    def decide(self, request: Request) -> Response:
        viewer, (verdict, outcome) = claim_of(request).viewer, postgres_alone.record_decision(request)
        _count[verdict].rows(viewer=viewer)
        if not (outcome.match and (other := outcome.candidate)):
            return Response({"match": None})
        card = cards_for(viewer, [other])[other] | {"mutual_friends": mutual_friends(viewer, [other])[0]}
        return Response({"match": match_body(outcome.match, card)})
