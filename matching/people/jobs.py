from cmb import mending, outbox
from cmb.redis.client import get_bulk_client, get_client
from matching.people import indexing
from matching.people.services import PROFILE_CHANGED, PROFILES_LOADED

mending.step("the geo index")(indexing.rebuild)


@outbox.effect(PROFILE_CHANGED)
def index_changed(subjects: list[str]) -> None:
    indexing.reindex(get_client(), list(map(int, subjects)))


@outbox.effect(PROFILES_LOADED)
def index_loaded(subjects: list[str]) -> None:
    for subject in subjects:
        first, last = map(int, subject.split("-"))
        indexing.reindex(get_bulk_client(), range(first, last + 1))
