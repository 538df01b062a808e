from datetime import timedelta

from cmb import mending, outbox
from cmb.queue.jobs import periodic
from cmb.redis.client import get_bulk_client, get_client
from matching.people import indexing, photos
from matching.people.activity import PROMINENCE_CHANGED
from matching.people.services import PROFILE_CHANGED, PROFILES_LOADED

mending.step("the geo index")(indexing.rebuild)


@outbox.effect(PROFILE_CHANGED)
@outbox.effect(PROMINENCE_CHANGED)
def index_changed(subjects: list[str]) -> None:
    indexing.reindex(get_client(), list(map(int, subjects)))


@outbox.effect(PROFILES_LOADED)
def index_loaded(subjects: list[str]) -> None:
    for subject in subjects:
        first, last = map(int, subject.split("-"))
        indexing.reindex(get_bulk_client(), range(first, last + 1))


@outbox.effect(photos.PHOTO_REMOVED)
def delete_photo_files(keys: list[str]) -> None:
    for key in keys:
        photos.delete_files(key)


@periodic("people.demote_absent", every=timedelta(hours=6), queue="system")
def demote_absent() -> None:
    indexing.demote_absent()


@periodic("photos.discard_unfinished", every=timedelta(hours=1), queue="system")
def discard_unfinished_photos() -> None:
    photos.discard_unfinished()
