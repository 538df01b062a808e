"""Holds the clients' history against SQL."""

from collections import Counter
from collections.abc import Hashable, Iterable

from benchmarks.faults.clients import History
from matching.chat.models import Message
from matching.decisions.models import Decision, Match, Verdict
from matching.people.models import Block
from raffles.models import AuditRow, Award, Draw, Entry


def violations(history: History) -> dict[str, int]:
    rows = Decision.objects.values_list("viewer__public_id", "candidate__public_id", "verdict")
    verdicts = {(viewer, candidate): Verdict(verdict).name.lower() for viewer, candidate, verdict in rows}
    blocks = set(Block.objects.values_list("blocker__public_id", "blocked__public_id"))
    texts = list(Message.objects.values_list("text", flat=True))
    entries = list(Entry.objects.values_list("entrant__profile__public_id", "raffle__slug"))
    pairs = Match.objects.values_list("low__public_id", "high__public_id", "public_id")
    matches = {(frozenset((low, high)), match) for low, high, match in pairs}
    likes = {pair for pair, verdict in verdicts.items() if verdict == "like"}
    mutual = {frozenset(pair) for pair in likes if pair[::-1] in likes}
    entered = Counter(raffle for _, raffle in entries)
    drawn = Draw.objects.values_list("raffle__slug", "entries")
    return {
        "acknowledged decisions lost": len(history.decisions.items() - verdicts.items()),
        "acknowledged seen reports lost": len(history.seen - verdicts.keys()),
        "acknowledged blocks lost": len(history.blocks - blocks),
        "acknowledged messages lost": len(history.messages.difference(texts)),
        "acknowledged entries lost": len(history.entries.difference(entries)),
        "entries missing from a draw": sum(abs(entered[raffle] - count) for raffle, count in drawn),
        "matches lost": len(history.matches - matches) + len(mutual - {pair for pair, _ in matches}),
        "matches doubled": _repeats(pair for pair, _ in matches | history.matches),
        "messages and entries doubled": _repeats(texts) + _repeats(entries),
        "draws doubled": _repeats(AuditRow.objects.filter(action="drawn").values_list("raffle"))
        + _repeats(Award.objects.values_list("raffle")),
        "wrong people shown": history.cards["wrong"],
        "feeds empty while someone was left": history.cards["wrongly empty"],
        "server errors other than 503": sum(one.status >= 500 and one.status != 503 for one in history.requests),
    }


def _repeats(values: Iterable[Hashable]) -> int:
    return sum(count - 1 for count in Counter(values).values())
