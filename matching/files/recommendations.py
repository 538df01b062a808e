"""Loading the lists of outside models. Each list in the file replaces that person's list for that model."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from cmb.batch.batch import Batch
from cmb.batch.columns import Number, Text
from cmb.batch.engine import literal
from cmb.batch.problems import BadFile
from cmb.batch.workers import map_in_threads
from cmb.durability import copies, repair
from matching.feed import blend, list_copies
from matching.feed.models import MODEL_NAME_PATTERN, Recommender
from matching.feed.recommendations import LONGEST_LIST
from matching.files.lists import Lists, whole_lists
from matching.people.ids import profile_column, resolve_profiles

MOST_MODELS = 100
ROWS_PER_ROUND_TRIP = 20_000

COLUMNS = (
    profile_column(),
    Text("model", required=False, pattern=MODEL_NAME_PATTERN, expected="a name of up to 60 characters"),
    profile_column("candidate"),
    Number("score", aliases=["rating", "prediction"]),
)


def validate(batch: Batch, *, model: str | None, ids: str | None) -> None:
    if model is None and "model" not in batch.headers:
        raise BadFile("No column named model. Pass --model NAME to name the model of all rows.")
    if model is None:
        batch.reject("model IS NULL", "model", "is empty")
    else:
        if not batch.scalar("SELECT regexp_full_match($name, $pattern)", name=model, pattern=MODEL_NAME_PATTERN):
            raise BadFile("--model takes a name of up to 60 characters.")
        batch.reject("model <> $name", "model", "is not the model that --model names", name=model)
        batch.execute("UPDATE rows SET model = $name", name=model)
    _reject_misspelt_models(batch)
    resolve_profiles(batch, "profile_id", "candidate_id", ids=ids)
    batch.skip("profile_id_pk = candidate_id_pk", "a person recommended to themselves")
    batch.unique("profile_id_pk", "model", "candidate_id_pk", compare=["score"])


def _reject_misspelt_models(batch: Batch) -> None:
    """ALS beside als would quietly become a second model, with an equal share of everyone's feed."""
    names = [name for (name,) in batch.execute("SELECT model FROM rows GROUP BY ALL ORDER BY count(*) DESC").fetchall()]
    if len(names) > MOST_MODELS:
        raise BadFile(f"The column model names more than {MOST_MODELS} models. Is it the right column?")
    known = list(Recommender.objects.values_list("name", flat=True))
    usual: dict[str, str] = {}
    for name in known + names:
        first = usual.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
        if first != name and name not in known:
            batch.reject("model = $name", "model", f"is another spelling of the model {first}", name=name)


def write(batch: Batch) -> None:
    counts = batch.execute("SELECT model, count(*) FROM rows GROUP BY ALL ORDER BY min(_line)").fetchall()
    for name, rows in counts:
        model = blend.open_model(name)
        query = f"""SELECT profile_id_pk, candidate_id_pk FROM rows WHERE model = {literal(name)}
            ORDER BY profile_id_pk, score DESC, _line, candidate_id_pk"""
        lists = whole_lists(batch.arrow_chunks(query, ROWS_PER_ROUND_TRIP, total=rows), LONGEST_LIST)
        repair.rebuild_indexes(wait=True, report=lambda _: None)  # One during the load would bring older lists back.
        with repair.tracked(), copies.adding(list_copies.name_of(model)) as keep:
            counted = list(map_in_threads(partial(_store, model.pk), _keeping(lists, keep)))
        people, stored = map(sum, zip(*counted, strict=True))
        batch.count(f"stored for {name}", stored)
        batch.count(f"skipped: below a person's best {LONGEST_LIST:,}", rows - stored)
        batch.notes.append(f"Replaced {people:,} {'list' if people == 1 else 'lists'} of {name}.")


def _keeping(chunks: Iterable[Lists], keep: Callable[[Lists], None]) -> Iterator[Lists]:
    for lists in chunks:
        keep(lists)
        yield lists


def _store(model: int, lists: Lists) -> tuple[int, int]:
    blend.replace_lists(model, lists)
    return len(lists), sum(len(candidates) for _, candidates in lists)
