from django.utils.translation import gettext_lazy as _
from rest_framework.fields import CharField, DateTimeField

from cmb import indexes, personal_data
from cmb.dashboard import menu
from cmb.events import Delivery, batch_subscriber, subscriber
from cmb.indexes import Index
from cmb.webhooks.payloads import Data, webhook
from crdt import Unavailable
from matching.chat import kinds
from matching.chat.notifications import notify
from matching.decisions.events import Matched
from matching.demo.events import DemoSeeded
from matching.people.events import (
    AccountsLinked,
    Changed,
    Erased,
    Joined,
    MemberEvent,
    ProfilesLoaded,
)
from matching.people.webhooks import members
from raffles import jobs, panels  # noqa: F401  Importing `panels` registers them.
from raffles.draw.sources import Secret
from raffles.entries import activity
from raffles.entries.personal_data import ExportedRaffle, erase, export
from raffles.events import AddressChanged, DraftDeleted, EntriesChanged, RaffleClosed, RaffleFrozen, RaffleWon
from raffles.models import UNFROZEN, Alias, Award, Entrant, Raffle
from raffles.prizes import mail
from raffles.tickets import indexing

menu.add("raffles.Raffle", "Raffles", icon="confirmation_number", section="Raffles", order=200)
menu.add("raffles.Entrant", "Entrants", icon="group", section="Raffles", order=210)
menu.add("raffles.Entry", "Entries", icon="receipt_long", section="Raffles", order=220)
menu.add("raffles.Award", "Winners", icon="trophy", section="Raffles", order=230)
menu.add("raffles.AuditRow", "Audit trail", icon="history_edu", section="Raffles", order=240)
menu.add("crdt.Set", "Set store", icon="database", section=menu.SYSTEM, order=40)

kinds.register(
    "raffle_win",
    {"raffle": CharField(help_text="The slug."), "prize": CharField(), "claim_by": DateTimeField()},
    title=_("You won a raffle"),
    body=_("Claim your prize: {prize}"),
)
kinds.register(
    "raffle_closed",
    {"raffle": CharField(help_text="The slug."), "manifest_sha256": CharField(help_text="Keep it on the device.")},
    title=_("A raffle has closed"),
    body=_("Keep this to check the draw: {manifest_sha256}"),
)

personal_data.exporter("raffles", Entrant, Alias, shape=list[ExportedRaffle])(export)
personal_data.eraser("raffles", Entrant, Alias)(erase)


# The set store may be a farm of its own. Its outages wait in the queue, so that they fail no load and no rebuild.
def rebuild_all() -> None:
    for pk in list(Raffle.objects.filter(state__in=UNFROZEN).values_list("pk", flat=True)):
        try:
            indexing.rebuild(pk)
        except Unavailable:
            jobs.rebuild.enqueue_durably(str(pk))


indexes.register(Index(indexing.INDEX, 1, [], rebuild_all))  # The set store owns the keys.


@batch_subscriber(indexing.SUBSCRIBER, EntriesChanged, writes_index=True)
def index_entries(changes: list[EntriesChanged]) -> None:
    try:
        indexing.index(changes)
    except Unavailable:
        jobs.index_later.enqueue_many_durably([f"{one.raffle}:{one.first}:{one.last}" for one in changes])


@subscriber("raffles.free_sets", RaffleFrozen)
def free_sets(frozen: RaffleFrozen) -> None:
    jobs.rebuild.enqueue_durably(str(frozen.raffle))


@subscriber("raffles.drop_sets", DraftDeleted, delivery=Delivery.IN_TRANSACTION)
def drop_sets(deleted: DraftDeleted) -> None:
    jobs.drop_set.enqueue_many_durably([f"{deleted.raffle}:{weight}" for weight in deleted.weights])


@batch_subscriber("raffles.tell_winners", RaffleWon, delivery=Delivery.IN_TRANSACTION)
def tell_winners(wins: list[RaffleWon]) -> None:
    won = Award.objects.filter(pk__in=[win.award for win in wins]).select_related("raffle", "entrant__profile")
    for award in won:
        if profile_id := award.entrant.profile_id:
            data = {"raffle": award.raffle.slug, "prize": award.prize, "claim_by": award.claim_by.isoformat()}
            notify([profile_id], "raffle_win", str(award.pk), data)
    jobs.tell_winner.enqueue_many_durably([str(award.pk) for award in won if mail.address_of(award.entrant)])


@subscriber("raffles.offer_again", AddressChanged, delivery=Delivery.IN_TRANSACTION)
def offer_again(changed: AddressChanged) -> None:
    offers = Award.objects.filter(entrant=changed.entrant, status=Award.Status.OFFERED)
    jobs.tell_winner.enqueue_many_durably([str(pk) for pk in offers.values_list("pk", flat=True)])


@subscriber("raffles.announce_close", RaffleClosed, delivery=Delivery.IN_TRANSACTION)
def announce_close(closed: RaffleClosed) -> None:
    jobs.announce_close.enqueue_durably(f"{closed.raffle}:")


@webhook(RaffleClosed)
def describe_close(closed: RaffleClosed) -> Data:
    raffle = Raffle.objects.select_related("draw").get(pk=closed.raffle)
    draw, source = raffle.draw, raffle.source
    return {
        "raffle": raffle.slug,
        "manifest_sha256": draw.manifest_sha256,
        "entrants": draw.entrants,
        "tickets": draw.tickets,
        "value_at": None if isinstance(source, Secret) else source.at,
    }


@webhook(RaffleWon)
def describe_win(win: RaffleWon) -> Data:
    slug, prize, claim_by = Award.objects.values_list("raffle__slug", "prize", "claim_by").get(pk=win.award)
    member = members(win.profile)[0] if win.profile else None
    return {"raffle": slug, "prize": prize, "claim_by": claim_by, "member": member}


@batch_subscriber("raffles.credit_matches", Matched)
def credit_matches(matches: list[Matched]) -> None:
    activity.matches_made([matched.match for matched in matches])


@batch_subscriber("raffles.follow_profiles", Joined, Changed, Erased)
def follow_profiles(changes: list[MemberEvent]) -> None:
    activity.profiles_changed(list({change.profile for change in changes}))


@subscriber("raffles.follow_loaded_bans", ProfilesLoaded)
def follow_loaded_bans(loaded: ProfilesLoaded) -> None:
    activity.follow_bans(Entrant.objects.filter(profile__gte=loaded.first, profile__lte=loaded.last))


@subscriber("raffles.share_disqualifications", AccountsLinked, delivery=Delivery.IN_TRANSACTION)
def share_disqualifications(linked: AccountsLinked) -> None:
    # In a job, so that a sign-in does not wait for a raffle's lock.
    if Entrant.objects.filter(profile__in=linked.accounts).exists():
        jobs.share_disqualifications.enqueue_durably(str(linked.accounts[0]))


@subscriber("raffles.add_to_demo", DemoSeeded, delivery=Delivery.IN_TRANSACTION)
def add_to_demo(seeded: DemoSeeded) -> None:
    from raffles import demo  # It loads the batch reader, which a worker can do without.

    demo.give_prizes(seeded.profiles)
    demo.create_demo_raffles(seeded.profiles[2:])  # The first two are the logins, who have yet to enter.
