"""An invented past: hidden tastes, a model that half knows them, and the decisions and matches that followed."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import numpy as np
from django.utils import timezone

from cmb.sql import insert_many, timestamp
from matching.chat.messages import send_message
from matching.contacts import services as contacts
from matching.contacts.hashing import contact_hash
from matching.decisions.models import Decision, Match, MatchSide, Source, Verdict
from matching.demo.people import HISTORY_DAYS, LOGINS
from matching.feed import blend
from matching.people.indexing import active_traits
from matching.people.models import Profile
from matching.people.preferences import suit_each_other
from matching.safety.models import ReportReason
from matching.safety.reports import file_report

MODEL = "invented-tastes"
CARDS_EACH = 24
ANSWERED_SHARE = 0.6
COMPLAINTS = {
    ReportReason.HARASSMENT: "Answer me. Answer me now.",
    ReportReason.SCAM: "Could you lend me the fare to come and see you?",
    ReportReason.SPAM: "Follow my page for more.",
}

# (viewer, candidate), as places in the list of people: (verdict, source, when)
Past = dict[tuple[int, int], tuple[Verdict, int, datetime]]


def invent_past(random: np.random.Generator, people: Sequence[Profile]) -> None:
    traits = active_traits([person.pk for person in people])
    taste, look = random.normal(size=(2, len(people), 4))
    appeal = taste @ look.T / 2 + random.normal(size=len(people)) * 0.7
    model, now = blend.open_model(MODEL).pk, timezone.now()

    def verdict(viewer: int, candidate: int) -> Verdict:
        return Verdict.LIKE if appeal[viewer, candidate] + random.normal() > 1.2 else Verdict.PASS

    lists = []
    past: Past = {}
    for viewer, me in enumerate(traits):
        suitable = np.flatnonzero(suit_each_other(me, traits))
        ranked = suitable[np.argsort(-appeal[viewer, suitable] - random.normal(size=len(suitable)) * 2)]
        lists.append((int(me["id"]), traits["id"][ranked[:128]].tolist()))
        for source, shown in ((model, ranked), (Source.NEARBY.value, random.permutation(suitable))):
            for candidate in shown[: CARDS_EACH // 2].tolist():
                at = now - timedelta(days=HISTORY_DAYS * random.random() ** 1.3)
                past[viewer, candidate] = verdict(viewer, candidate), source, at
    for (viewer, candidate), (given, _, at) in list(past.items()):
        # The logins leave more likes unanswered, so that there is something to try.
        if given == Verdict.LIKE and random.random() < ANSWERED_SHARE / (2 if candidate < len(LOGINS) else 1):
            answer = verdict(candidate, viewer), Source.ADMIRER.value, min(now, at + timedelta(days=random.random()))
            past.setdefault((candidate, viewer), answer)
    _befriend_logins(past, lists, people, now)
    _store(past, people)
    blend.replace_lists(model, lists)
    _invent_contacts(random, people)


def invent_reports(people: Sequence[Profile]) -> None:
    """A few conversations that went wrong, for the moderation queue."""
    matches = Match.objects.filter(low__gt=people[len(LOGINS)].pk).order_by("pk")
    for match, (reason, text) in zip(matches[: len(COMPLAINTS)], COMPLAINTS.items(), strict=False):
        send_message(match.low_id, match.public_id, text="Hello!", client_id="1")
        sent, _ = send_message(match.high_id, match.public_id, text=f"{text} (An invented message.)", client_id="1")
        file_report(match.low_id, match.high_id, reason=reason, message=sent["id"])


def _befriend_logins(past: Past, lists: list[tuple[int, list[int]]], people: Sequence[Profile], now: datetime) -> None:
    """Each login has matches, and likes that await an answer."""
    place = {person.pk: index for index, person in enumerate(people)}
    for login in range(len(LOGINS)):
        for number, other in enumerate(place[one] for one in lists[login][1][-6:] if place[one] >= len(LOGINS)):
            past[other, login] = like = Verdict.LIKE, Source.NEARBY.value, now - timedelta(hours=number + 1)
            past.pop((login, other), None)
            if number % 2:
                past[login, other] = like


def _store(past: Past, people: Sequence[Profile]) -> None:
    rows, matches = [], []
    for (viewer, candidate), (verdict, source, at) in past.items():
        pair, answer = (people[viewer].pk, people[candidate].pk), past.get((candidate, viewer))
        liked = verdict == Verdict.LIKE
        rows.append((*pair, verdict.value, source, liked and answer is None, timestamp(at)))
        if liked and answer and answer[0] == Verdict.LIKE and pair[0] < pair[1]:
            matches.append(Match(low_id=pair[0], high_id=pair[1], created_at=max(at, answer[2])))
    insert_many(Decision, ["viewer_id", "candidate_id", "verdict", "source", "awaiting", "at"], rows)
    sides = [
        (match.pk, owner, other, timestamp(match.created_at))
        for match in Match.objects.bulk_create(matches, batch_size=500)
        for owner, other in ((match.low_id, match.high_id), (match.high_id, match.low_id))
    ]
    insert_many(MatchSide, ["match_id", "owner_id", "other_id", "created_at"], sides)


def _invent_contacts(random: np.random.Generator, people: Sequence[Profile]) -> None:
    book = np.array([contact_hash(f"invented-{number}@example.com") for number in range(400)])
    contacts.store({person.pk: contacts.pack(random.choice(book, 30).tolist()) for person in people[:1000]})
