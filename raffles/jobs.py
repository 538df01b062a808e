from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.db.models import Q
from django.dispatch import receiver
from django.utils import timezone

from cmb import mending, outbox, personal_data
from cmb.errors import ConflictError
from cmb.queue.jobs import batch_job, job, periodic
from crdt import Unavailable
from matching.decisions.matches import MATCH_MADE
from matching.demo.signals import demo_seeded
from matching.people.identities import accounts_linked
from matching.people.services import PROFILE_CHANGED, PROFILES_LOADED
from raffles import audit, awards, disqualifying, drawing, events, indexing, lifecycle, privacy
from raffles.models import RUNNING, UNFROZEN, Entrant, Raffle, SourceKind, State

personal_data.exporter("raffles")(privacy.export)
personal_data.eraser("raffles")(privacy.erase)
periodic("raffles.forget_former_members", every=timedelta(minutes=10), queue="raffles")(privacy.forget_former_members)


@periodic("raffles.clock", every=timedelta(seconds=1), queue="raffles")
def follow_the_clock() -> None:
    now = timezone.now()
    due = (
        Q(state=State.SCHEDULED, opens_at__lte=now)
        | Q(state__in=RUNNING, closes_at__lte=now)
        | Q(state=State.CLOSED, source_kind=SourceKind.SECRET)
    )
    advance.enqueue_many([str(pk) for pk in Raffle.objects.filter(due).values_list("pk", flat=True)])


@job("raffles.advance", queue="raffles")
def advance(raffle_id: str) -> None:
    lifecycle.open_if_due(int(raffle_id))
    raffle = drawing.close_if_due(int(raffle_id))
    if raffle.state == State.CLOSED and raffle.source_kind == SourceKind.SECRET:
        with suppress(ConflictError):  # Staff got there first.
            drawing.draw(raffle.pk, audit.TIMER)


@periodic("raffles.expire_offers", every=timedelta(minutes=1), queue="raffles")
def expire_offers() -> None:
    awards.expire_offers()


# The set store may be a farm of its own. Its outages wait in the queue, so that they hold up no other effect or step.


@outbox.effect(indexing.ENTRIES_CHANGED)
def index_entries(subjects: list[str]) -> None:
    try:
        indexing.index(subjects)
    except Unavailable:
        index_later.enqueue_many_durably(subjects)


@batch_job("raffles.index", queue="raffles", attempts=30)
def index_later(subjects: list[str]) -> None:
    indexing.index(subjects)


@job("raffles.rebuild", queue="raffles", attempts=30)
def rebuild(raffle_id: str) -> None:
    indexing.rebuild(int(raffle_id))


@outbox.effect(lifecycle.RAFFLE_FROZEN)
def free_the_sets(raffle_ids: list[str]) -> None:
    rebuild.enqueue_many_durably(raffle_ids)


@mending.step("the raffle tickets")
def rebuild_all() -> None:
    for pk in list(Raffle.objects.filter(state__in=UNFROZEN).values_list("pk", flat=True)):
        try:
            indexing.rebuild(pk)
        except Unavailable:
            rebuild.enqueue_durably(str(pk))


@periodic("raffles.compare", every=timedelta(minutes=5), queue="raffles")
def compare_with_sql() -> None:
    for raffle in Raffle.objects.filter(state__in=RUNNING):
        if indexing.has_drifted(raffle) and indexing.has_drifted(raffle):  # Once may be a disqualification under way.
            rebuild.enqueue(str(raffle.pk))


@outbox.effect(MATCH_MADE)
def credit_matches(match_ids: list[str]) -> None:
    events.matches_made(list(map(int, match_ids)))


@outbox.effect(PROFILE_CHANGED)
def follow_profiles(profile_ids: list[str]) -> None:
    events.profiles_changed(list(map(int, profile_ids)))


@outbox.effect(PROFILES_LOADED)
def follow_loaded_bans(ranges: list[str]) -> None:
    for subject in ranges:
        first, last = map(int, subject.split("-"))
        events.follow_bans(Entrant.objects.filter(profile__gte=first, profile__lte=last))


@receiver(accounts_linked)
def share_disqualifications_soon(accounts: list[int], **_: Any) -> None:
    # In a job, so that a sign-in does not wait for a raffle's lock.
    if Entrant.objects.filter(profile__in=accounts).exists():
        share_disqualifications.enqueue_durably(str(accounts[0]))


@job("raffles.share_disqualifications", queue="raffles")
def share_disqualifications(profile_id: str) -> None:
    disqualifying.follow_person(int(profile_id))


@receiver(demo_seeded)
def add_demo_raffles(profile_ids: list[int], **_: Any) -> None:
    from raffles.demo import create_demo_raffles  # It loads the batch reader, which a worker can do without.

    create_demo_raffles(profile_ids[2:])  # The first two are the logins, who have yet to enter.
