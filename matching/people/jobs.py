from datetime import timedelta

from cmb.queue.jobs import periodic
from matching.people import indexing, photos
from matching.people.plans import memberships


@periodic("people.demote_absent", every=timedelta(hours=6), queue="system")
def demote_absent() -> None:
    indexing.demote_absent()


@periodic("photos.discard_unfinished", every=timedelta(hours=1), queue="system")
def discard_unfinished_photos() -> None:
    photos.discard_unfinished()


@periodic("photos.add_previews", every=timedelta(minutes=1), queue="system")
def add_missing_previews() -> None:
    photos.add_missing_previews()


@periodic("plans.announce_ended", every=timedelta(minutes=1), queue="system")
def announce_ended_plans() -> None:
    memberships.announce_ended()
