import itertools
import threading

import pytest
from django.db import connection

from cmb.batch.batch import Batch
from matching.decisions.models import Decision, Match, MatchSide, Verdict
from matching.decisions.services import decide
from matching.people.models import Profile


@pytest.mark.django_db(transaction=True)
def test_likes_that_race_a_load_make_exactly_one_match_each(load, load_people, monkeypatch):
    load_people(*({"id": n} for n in range(14)))
    keys = dict(Profile.objects.values_list("external_id", "pk"))
    couples = list(itertools.combinations(keys, 2))
    writing, chunks = threading.Event(), Batch.chunks

    def small_chunks(batch, query):
        writing.set()
        return chunks(batch, query, 3)

    def like_back():
        writing.wait(60)
        for one, other in couples:
            decide(keys[other], keys[one], Verdict.LIKE)
        connection.close()

    monkeypatch.setattr(Batch, "chunks", small_chunks)
    member = threading.Thread(target=like_back)
    member.start()
    load("decisions", "profile_id,candidate_id,decision\n" + "".join(f"{a},{b},like\n" for a, b in couples))
    member.join()
    assert (Match.objects.count(), MatchSide.objects.count()) == (len(couples), 2 * len(couples))
    assert not Decision.objects.filter(awaiting=True).exists()
