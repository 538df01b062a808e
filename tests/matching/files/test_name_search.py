import pytest

from cmb.queue.worker import run_until_empty
from matching.people.models import Profile
from matching.staff.search import search


@pytest.mark.thorough
def test_loaded_names_are_found_by_any_word(load_people):
    for name, found, lost in (("Wendy Ann O'Hara", "o'hara", "zola"), ("Wendy Zóla", "zola", "o'hara")):
        load_people({"id": "a", "name": name})
        wendy = Profile.objects.get().pk
        assert search("wendy") == [wendy]
        run_until_empty(["figures"])
        assert (search(found), search(lost)) == ([wendy], [])
