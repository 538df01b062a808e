from contextlib import suppress
from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from cmb.errors import ConflictError
from cmb.queue.jobs import batch_job, job, periodic
from crdt import get_store
from raffles.entries import disqualification, personal_data
from raffles.events import EntriesChanged
from raffles.lifecycle import audit, draws, receipts, schedule
from raffles.models import RUNNING, Raffle, SourceKind, State
from raffles.prizes import awards, mail
from raffles.tickets import indexing
from raffles.tickets.sets import TicketSets

tell_winner = job("raffles.tell_winner", queue="mail", attempts=20)(mail.tell_winner)
tell_line = job("raffles.tell_line", queue="mail")(mail.tell_line)
# In a queue of its own, so that a million of them hold up nobody's sign-in link.
send_receipt = job("raffles.send_receipt", queue="receipts", attempts=20)(mail.send_receipt)
periodic("raffles.forget_former_members", every=timedelta(minutes=10), queue="raffles")(
    personal_data.forget_former_members
)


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
    schedule.open_if_due(int(raffle_id))
    raffle = draws.close_if_due(int(raffle_id))
    if raffle.state == State.CLOSED and raffle.source_kind == SourceKind.SECRET:
        with suppress(ConflictError):  # Staff got there first.
            draws.draw(raffle.pk, audit.TIMER)


@job("raffles.announce_close", queue="raffles", attempts=20)
@transaction.atomic
def announce_close(item: str) -> None:
    """To a page of entrants: `raffle:pseudonym to go on from`."""
    raffle_id, _, after = item.partition(":")
    addressed, last = receipts.notify_page(int(raffle_id), after)
    send_receipt.enqueue_many_durably(list(map(str, addressed)))
    if last:
        announce_close.enqueue_durably(f"{raffle_id}:{last}")


@periodic("raffles.expire_offers", every=timedelta(minutes=1), queue="raffles")
def expire_offers() -> None:
    awards.expire_offers()


@job("raffles.share_disqualifications", queue="raffles")
def share_disqualifications(profile_id: str) -> None:
    disqualification.follow_person(int(profile_id))


@batch_job("raffles.index", queue="raffles", attempts=30)
def index_later(ranges: list[str]) -> None:
    """Each is `raffle:first:last`."""
    indexing.index(EntriesChanged(*map(int, one.split(":"))) for one in ranges)


@job("raffles.rebuild", queue="raffles", attempts=30)
def rebuild(raffle_id: str) -> None:
    indexing.rebuild(int(raffle_id))


@job("raffles.drop_set", queue="raffles", attempts=30)
def drop_set(item: str) -> None:
    """Forget the set `raffle:weight` of a deleted draft."""
    raffle_id, weight = map(int, item.split(":"))
    TicketSets(get_store(), raffle_id, [weight]).drop()


@periodic("raffles.compare", every=timedelta(minutes=5), queue="raffles")
def compare_with_sql() -> None:
    for raffle in Raffle.objects.filter(state__in=RUNNING):
        if indexing.has_drifted(raffle) and indexing.has_drifted(raffle):  # Once may be a disqualification under way.
            rebuild.enqueue(str(raffle.pk))
