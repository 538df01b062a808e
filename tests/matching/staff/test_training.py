from io import StringIO

import pytest
from django.core.management import call_command

from cmb.queue.worker import run_until_empty
from matching.learning.versions import serving
from matching.staff import blending
from matching.staff.models import Split
from tests.admin_forms import confirmed
from tests.people import crowd

pytestmark = pytest.mark.usefixtures("town")


@pytest.fixture
def load(tmp_path):
    def load_vectors(people, vectors):
        lines = (f'{one.id},"{vector}"' for one, vector in zip(people, vectors, strict=True))
        (file := tmp_path / "vectors.csv").write_text("\n".join(["profile_id,features", *lines]))
        call_command("load_vectors", str(file), "--model", "als", stdout=StringIO(), stderr=StringIO())
        run_until_empty()

    return load_vectors


def test_cards_are_explained_with_their_scores(analyst, load):
    viewer, *others = people = crowd(3)
    load(people, [[1, 0], [0.6, 0.8], [0.8, 0.6]])
    page = analyst.get("/admin/explain/", {"viewer": viewer.id})
    assert [(card.profile.pk, *card.ranks) for card in page.context["feed"].cards] == [
        (others[1].pk, (1, pytest.approx(0.8, abs=0.001))),
        (others[0].pk, (2, pytest.approx(0.6, abs=0.001))),
    ]
    assert "score 0.800" in page.text


@pytest.mark.thorough
def test_rolling_back_twice_goes_back_once(analyst, load):
    viewer, first, second = people = crowd(3)
    for vectors in ([[1, 0], [0, 1], [1, 0]], [[1, 0], [1, 0], [0, 1]], [[1, 0], [0, 1], [1, 0]]):
        load(people, vectors)
    assert viewer.feed() == [second.id, first.id]
    assert ">Roll back<" in analyst.get("/admin/models/").text
    live = serving().get().pk
    assert "is live again" in confirmed(analyst, "/admin/models/roll-back/", {"version": live}, follow=True).text
    for version, answer in ((live, "is not live"), ("x", "no such version")):
        assert answer in analyst.post("/admin/models/roll-back/", {"version": version}, follow=True).text
    run_until_empty()
    assert viewer.feed() == [first.id, second.id]


def test_a_new_model_restarts_a_split_and_its_next_version_does_not(load):
    blending.change_settings(trial_percent=50)
    viewer, other = people = crowd(2)
    viewer.see([other.id])
    load(people, [[1, 0], [0, 1]])
    viewer.like(other)
    load(people, [[0, 1], [1, 0]])
    assert [one.ending for one in Split.objects.all()] == ["als (vectors) joined both blends."]
