"""Loading decisions. Mutual likes become matches, as they would have in the app, but nobody is told."""

from django.db import transaction

from cmb.batch.batch import Batch
from cmb.batch.columns import Text
from cmb.sql import lock_pairs
from matching.decisions.models import Decision, Verdict
from matching.files import pairs
from matching.files.times import or_yesterday, reject_future
from matching.learning import decision_rows
from matching.people.ids import resolve_profiles

VERDICTS = {"like": Verdict.LIKE, "pass": Verdict.PASS, "seen": Verdict.SEEN}
LONGEST_NOTE = int(getattr(Decision._meta.get_field("note"), "max_length", 0))
COLUMNS = (*decision_rows.COLUMNS, Text("note", required=False, max_length=LONGEST_NOTE, secret=True))


def validate(batch: Batch, *, ids: str | None) -> None:
    reject_future(batch, "at")
    resolve_profiles(batch, "profile_id", "candidate_id", ids=ids)
    batch.reject("profile_id_pk = candidate_id_pk", "candidate_id", "is the person who decides")
    batch.reject("note IS NOT NULL AND decision <> 'like'", "note", "can only come with a like")
    decision_rows.drop_superseded(batch, "profile_id_pk, candidate_id_pk")
    batch.unique("profile_id_pk", "candidate_id_pk", compare=["decision", "note"])


def write(batch: Batch) -> None:
    verdict = " ".join(f"WHEN '{name}' THEN {number}" for name, number in VERDICTS.items())
    # A like that the file itself answers is written as answered, which spares it an update.
    query = f"""SELECT profile_id_pk, candidate_id_pk, CASE decision {verdict} END,
            decision = 'like' AND answerer IS NULL, sql_time({or_yesterday('"at"')}), coalesce(note, '')
        FROM rows LEFT JOIN (SELECT profile_id_pk, candidate_id_pk FROM rows WHERE decision <> 'seen')
            answers(answerer, answered) ON answerer = candidate_id_pk AND answered = profile_id_pk
        ORDER BY profile_id_pk, candidate_id_pk"""
    batch.write_each(_write_chunk, batch.chunks(query))


def _write_chunk(chunk: list[pairs.Decided]) -> dict[str, int]:
    viewers = {row[0] for row in chunk}
    lock_pairs(row[:2] for row in chunk)
    gone = pairs.deleted_among(viewers)
    written = pairs.add_decisions([row for row in chunk if row[0] not in gone])
    seen = Verdict.SEEN.value
    mutual = pairs.answer_likes(row[:2] for row in chunk if row[2] != seen)
    matched = pairs.matches_of(mutual)
    made = pairs.add_matches({pair: (at, None) for pair, at in mutual.items() if pair not in matched})
    if written:
        transaction.on_commit(lambda: pairs.refresh_filters(viewers))
    return {"written": written, "already known": len(chunk) - written, "matches made of mutual likes": made}
