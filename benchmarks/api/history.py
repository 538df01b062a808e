"""A city whose people talk, and the two members who are measured in it."""

from collections.abc import Sequence
from datetime import timedelta

from django.core.management.color import no_style
from django.db import connection, transaction
from django.utils import timezone

from benchmarks.api.calls import PAGE
from benchmarks.api.scene import Partner, Scene, invent
from benchmarks.feed.city import City, analyse
from cmb.sql import insert_many, timestamp
from matching.chat import importing
from matching.chat.models import Notification
from matching.decisions.models import Decision, Match, MatchSide, Verdict
from matching.people.models import Profile

PEOPLE = 30_000
DECISIONS, MATCHES, MESSAGES = 20_000, 1_000, 10_000
# Half of the messages are in the conversation that is measured.
LONGEST_CONVERSATION = MESSAGES // 2
ADMIRERS = 1_000


class Town:
    def __init__(self) -> None:
        city = City(PEOPLE, None)
        with connection.cursor() as cursor:
            for statement in connection.ops.sequence_reset_sql(no_style(), [Profile]):
                cursor.execute(statement)
        others = city.random.permutation(city.columns["id"]).tolist()
        self.heavy, longest = invent(), invent()
        me = self.heavy.pk
        with transaction.atomic():
            # Without these, the planner would see tables that hold one member's rows alone.
            _converse(list(zip(others[:10_000], others[10_000:20_000], strict=True)), 2)
            _decide([(one, others[index - step]) for index, one in enumerate(others) for step in (1, 2)], Verdict.PASS)
            (match,) = _converse([(me, longest.pk)], LONGEST_CONVERSATION)
            _converse([(me, other) for other in others[: MATCHES - 6]], 5)
            _converse([(me, other) for other in others[MATCHES - 6 : MATCHES - 1]], 6)
            _decide([(me, other) for other in others[MATCHES - 1 : DECISIONS - 1]], Verdict.PASS)
            _decide([(other, me) for other in others[-ADMIRERS:]], Verdict.LIKE, awaiting=True)
        self._longest = Partner(longest, match.public_id)
        self._settle(Scene(self.heavy))
        analyse()

    def heavy_scene(self) -> Scene:
        scene = Scene(self.heavy)
        scene.partner = self._longest
        return scene

    def new_scene(self) -> Scene:
        return self._settle(Scene(invent()))

    def _settle(self, scene: Scene) -> Scene:
        """Give the member just enough to fill a page of every list, and the start of another."""
        for _ in range(PAGE + 1):
            scene.new_partner()
            scene.admirer()
            scene.blocked()
            scene.message_from(scene.partner)
        return scene


def _decide(pairs: Sequence[tuple[int, int]], verdict: Verdict, *, awaiting: bool = False) -> None:
    at = timestamp(timezone.now() - timedelta(days=3))
    rows = [(*pair, verdict.value, awaiting, at) for pair in pairs]
    insert_many(Decision, ["viewer_id", "candidate_id", "verdict", "awaiting", "at"], rows)


def _converse(pairs: Sequence[tuple[int, int]], messages_each: int) -> list[Match]:
    """Match each pair and give them messages, of which all but the last two have been read."""
    began = timezone.now() - timedelta(days=2)
    sides = [(pair, pair[::-1]) for pair in pairs]
    _decide([side for both in sides for side in both], Verdict.LIKE)
    matches = Match.objects.bulk_create(Match(low_id=min(pair), high_id=max(pair), created_at=began) for pair in pairs)
    owned = [(match, *side) for match, both in zip(matches, sides, strict=True) for side in both]
    insert_many(
        MatchSide,
        ["match_id", "owner_id", "other_id", "created_at"],
        [(match.pk, owner, other, timestamp(began)) for match, owner, other in owned],
    )
    Notification.objects.bulk_create(
        Notification(owner_id=owner, kind="message", key=match.public_id, created_at=began) for match, owner, _ in owned
    )
    importing.open_conversations([match.pk for match in matches])
    times = [timestamp(began + timedelta(seconds=number)) for number in range(messages_each)]
    importing.import_messages(
        [
            (match.pk, pair[number % 2], str(number), "An invented message.", at, number < messages_each - 2)
            for match, pair in zip(matches, pairs, strict=True)
            for number, at in enumerate(times)
        ]
    )
    return matches
