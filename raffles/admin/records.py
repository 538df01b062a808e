"""Entrants, entries, winners and the audit trail: lists that only services write."""

from collections.abc import Callable
from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.html import format_html

from cmb.dashboard.lists import RecordAdmin
from cmb.dashboard.panels import Link
from cmb.errors import ConflictError
from matching.people.models import Profile
from raffles.admin import forms
from raffles.admin.actions import ButtonsAdmin, actor, ask, button, page_of
from raffles.entries import disqualification, personal_data
from raffles.lifecycle import audit
from raffles.models import UNFROZEN, AuditRow, Award, Entrant, Entry, Raffle
from raffles.prizes import awards, mail


def entrants_named(text: str) -> QuerySet[Entrant]:
    """Exact matches only, each by an index."""
    text = text.strip().replace("\0", "")
    address = Q(email=text.lower(), email__gt="")
    members = Profile.objects.filter(Q(external_id=text) | Q(public_id=text) | address & ~Q(status="deleted"))
    ways = [
        Q(profile__in=list(members.values_list("pk", flat=True))),
        Q(raffle__in=Raffle.objects.all(), pseudonym=text.lower()),
        Q(bundle=text, bundle__gt=""),
        address,
    ]
    found = [pk for way in ways for pk in Entrant.objects.filter(way).values_list("pk", flat=True)]
    return Entrant.objects.filter(pk__in=found)


def identity(entrant: Entrant) -> str:
    if entrant.profile:
        return str(entrant.profile)
    return "(erased)" if entrant.erased else f"{entrant.bundle} (guest) {entrant.email}".strip()


class RaffleRecordAdmin(ButtonsAdmin, RecordAdmin):
    list_filter: list[Any] = ["raffle"]
    search_fields = ["pk"]  # Only to show the box.
    search_help_text = "A whole pseudonym, id or e-mail address"
    entrant_field = "entrant"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        # Not joined, so that no planner can choose to sort the whole table.
        return super().get_queryset(request).prefetch_related("raffle", *self.related)  # type: ignore[no-any-return]

    def get_search_results(self, request: HttpRequest, queryset: QuerySet[Any], term: str) -> tuple[Any, bool]:
        return queryset.filter(**{f"{self.entrant_field}__in": entrants_named(term)}) if term else queryset, False

    list_select_related: list[str] = []
    related = ["entrant__profile"]

    @admin.display
    def person(self, row: Any) -> str:
        return str(Link(identity(row.entrant), page_of(row.entrant))) if row.entrant else ""


class RulingAdmin(RaffleRecordAdmin):
    rule: Callable[..., None]
    actions_detail = ["disqualify", "reinstate"]

    def offers(self, name: str, row: Any) -> bool:
        unfrozen = row.raffle.state in UNFROZEN
        offered = {
            "disqualify": not row.disqualified and (unfrozen or self.model is Entrant),
            "reinstate": row.disqualified and unfrozen,
            "erase": self.model is Entrant and not (row.profile_id or row.erased),
        }
        return bool(offered[name])

    def _ask(self, request: HttpRequest, row: Any, title: str, form: Any) -> HttpResponse:
        explanation = []
        if row.raffle.state not in UNFROZEN:
            explanation = [
                "The raffle has closed. The time and the reason will be public, a prize goes to the next alternate, "
                "and this cannot be undone."
            ]

        def perform(reason: str = "", note: str = "") -> str:
            self.rule(row, actor(request), reason=reason, note=note)
            return f"{row} is {'disqualified' if reason else 'reinstated'}."

        return ask(request, row, title, explanation, perform, form)

    @button("Disqualify", "raffles.change_entrant")
    def disqualify(self, request: HttpRequest, row: Any) -> HttpResponse:
        return self._ask(request, row, "Disqualify", forms.DisqualifyForm)

    @button("Reinstate", "raffles.change_entrant")
    def reinstate(self, request: HttpRequest, row: Any) -> HttpResponse:
        return self._ask(request, row, "Reinstate", forms.ReinstateForm)


@admin.register(Entrant)
class EntrantAdmin(RulingAdmin):
    rule = staticmethod(disqualification.rule_on_person)
    entrant_field = "pk"
    related = ["profile"]
    list_display = ["pseudonym", "who", "raffle", "tickets", "counts", "disqualified"]
    fields = [*list_display, "earned", "their_entries"]
    actions_detail = [*RulingAdmin.actions_detail, "erase"]

    @admin.display
    def who(self, entrant: Entrant) -> str:
        return format_html('<span class="staff-text">{}</span>', identity(entrant))

    @admin.display(description="See")
    def their_entries(self, entrant: Entrant) -> str:
        return str(Link("Entries", f"{reverse('admin:raffles_entry_changelist')}?q={entrant.pseudonym}"))

    @button("Erase", "raffles.delete_entrant")
    def erase(self, request: HttpRequest, entrant: Entrant) -> HttpResponse:

        def perform() -> str:
            if entrant.profile_id:
                raise ConflictError("This is a member. Erasing their account erases them from every raffle.")
            personal_data.erase_entrant(entrant, actor(request))
            return "Only the pseudonym is left."

        explanation = ["At a guest's request: forget who this is, for good. They lose any prize not yet claimed."]
        return ask(request, entrant, "Erase", explanation, perform)


@admin.register(Entry)
class EntryAdmin(RulingAdmin):
    rule = staticmethod(disqualification.rule_on_entry)
    related = ["entrant__profile", "trigger"]
    list_display = ["id", "person", "raffle", "trigger", "occurrence", "weight", "at", "live", "disqualified"]
    fields = list_display[1:]


@admin.register(Award)
class AwardAdmin(RaffleRecordAdmin):
    list_display = ["prize", "person", "raffle", "spot", "status", "claim_by"]
    list_filter = ["raffle", "status"]
    fields = [*list_display, "offered_at", "claimed_at", "details"]
    actions_detail = ["claim_link"]

    def offers(self, name: str, row: Award) -> bool:
        return awards.is_claimable(row)

    @button("Claim link", "raffles.change_award")
    def claim_link(self, request: HttpRequest, award: Award) -> HttpResponse:

        def perform() -> str:
            if not awards.is_claimable(award):
                raise ConflictError("This prize is not waiting to be claimed.")
            audit.log(award.raffle, actor(request), "read a claim link", str(award.entrant), entrant=award.entrant)
            return f"Pass this to the winner alone: {mail.claim_link(award)}"

        explanation = ["For a winner whom e-mail does not reach. Whoever has the link can claim, so this is logged."]
        return ask(request, award, "Show the claim link", explanation, perform)


@admin.register(AuditRow)
class AuditRowAdmin(RaffleRecordAdmin):
    list_display = ["at", "raffle", "actor", "action", "detail", "note"]
    fields = [*list_display, "person", "public"]
