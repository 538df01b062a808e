"""Entrants, entries, winners and the audit trail: lists that only services write."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Any

from django.contrib import admin
from django.db import transaction
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.html import format_html

from cmb.dashboard.confirmation import confirm
from cmb.dashboard.lists import RecordAdmin
from cmb.dashboard.panels import Link
from cmb.errors import ConflictError
from matching.people.models import Profile
from raffles.admin import forms
from raffles.admin.actions import ButtonsAdmin, actor, ask, button, page_of
from raffles.entries import disqualification, guests, personal_data
from raffles.lifecycle import audit
from raffles.lifecycle.locks import lock
from raffles.models import UNFROZEN, Alias, AuditRow, Award, Entrant, Entry, Raffle
from raffles.prizes import awards, mail


def entrants_named(text: str) -> QuerySet[Entrant]:
    """Those whom the text identifies, each by an index; or else members with all its words in their name."""
    text = text.strip().replace("\0", "")
    if shown := re.fullmatch(r"(.+) \(guest\).*|.* \((.+)\)", text):  # As `identity` words it.
        text = text if _identified(text) else shown[1] or shown[2]
    if found := _identified(text):
        return Entrant.objects.filter(pk__in=found)
    words = [Q(profile__name__regex=_in_any_case(word)) for word in text[:100].split()[:10]]
    return Entrant.objects.filter(*words) if words else Entrant.objects.none()


def _in_any_case(word: str) -> str:
    """The databases' own folding covers only ASCII, on SQLite and under PostgreSQL's C locale."""
    return "".join(f"({re.escape(letter.lower())}|{re.escape(letter.upper())})" for letter in word)


def _identified(text: str) -> list[int]:
    address = Q(email=text.lower(), email__gt="")
    members = Profile.objects.filter(Q(external_id=text) | Q(public_id=text) | address & ~Q(status="deleted"))
    ways = [
        Q(profile__in=list(members.values_list("pk", flat=True))),
        Q(raffle__in=Raffle.objects.all(), pseudonym=text.lower()),
        Q(bundle=text, bundle__gt=""),
        Q(pk__in=Alias.objects.filter(name=text).values("entrant")),
        address,
    ]
    return [pk for way in ways for pk in Entrant.objects.filter(way).values_list("pk", flat=True)]


def identity(entrant: Entrant) -> str:
    if entrant.profile:
        return str(entrant.profile)
    return "(erased)" if entrant.erased else f"{entrant.bundle} (guest) {entrant.email}".strip()


def local_time(field: str, description: str) -> Any:
    """A column that shows a moment in the zone of its row's raffle."""

    @admin.display(description=description)
    def column(self: object, row: Any) -> str | None:
        moment: datetime | None = getattr(row, field)
        return (row.raffle or Raffle()).local(moment) if moment else None

    return column


class RaffleRecordAdmin(ButtonsAdmin, RecordAdmin):
    list_filter: list[Any] = ["raffle"]
    search_fields = ["pk"]  # Only to show the box.
    search_help_text = "A name, or a whole pseudonym, id or e-mail address"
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


def _loss(award: Award) -> str:
    if award.spot:
        return f"They lose the spot prize “{award}” for good. Reinstating them will not bring it back."
    claimed = ", which they have claimed" if award.status == Award.Status.CLAIMED else ""
    return f"They lose “{award}”{claimed}. It goes to the next alternate, if one is left."


class RulingAdmin(RaffleRecordAdmin):
    rule: Callable[..., None]
    actions_detail = ["disqualify", "reinstate"]

    def offers(self, name: str, row: Any) -> bool:
        unfrozen = row.raffle.state in UNFROZEN
        guest = self.model is Entrant and not (row.profile_id or row.erased)
        offered = {
            "disqualify": not row.disqualified and (unfrozen or self.model is Entrant),
            "reinstate": row.disqualified and unfrozen,
            "correct_address": guest,
            "erase": guest,
        }
        return bool(offered[name])

    @transaction.atomic
    def _ask(self, request: HttpRequest, row: Any, title: str, form: Any) -> HttpResponse:
        raffle = lock(row.raffle_id)
        row.refresh_from_db()
        entrant = row if self.model is Entrant else row.entrant
        rulings = AuditRow.objects.filter(entrant=entrant, action__regex="disqualified|reinstated").order_by("pk")
        explanation = [f"This is {identity(entrant)}."]
        if last := rulings.last():
            explanation.append(f"Last ruling: {last.action} by {last.actor}, {raffle.local(last.at)}. {last.note}")
        if raffle.state not in UNFROZEN:
            explanation.append("The raffle has closed. The time and the reason will be public, and cannot be undone.")

        def perform(reason: str = "", note: str = "") -> str | HttpResponse:
            if bool(reason) == bool(row.disqualified):
                raise ConflictError(f"{row} is {'already' if reason else 'not'} disqualified.")
            if reason and row is entrant and (lost := disqualification.prizes_at_stake(entrant)):
                question, consequences = f"Disqualify {identity(entrant)}?", list(map(_loss, lost))
                if asking := confirm(request, question, consequences, button="Disqualify", back=page_of(row)):
                    return asking
            self.rule(row, actor(request), reason=reason, note=note)
            return f"{row} is {'disqualified' if reason else 'reinstated'}."

        return ask(request, row, title, explanation, perform, form, state=last.pk if last else 0)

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
    actions_detail = [*RulingAdmin.actions_detail, "correct_address", "erase"]
    empty_text = "Nobody has entered a raffle yet."

    @admin.display
    def who(self, entrant: Entrant) -> str:
        return format_html('<span class="staff-text">{}</span>', identity(entrant))

    @admin.display(description="See")
    def their_entries(self, entrant: Entrant) -> str:
        return str(Link("Entries", f"{reverse('admin:raffles_entry_changelist')}?q={entrant.pseudonym}"))

    @button("Correct address", "raffles.change_entrant")
    def correct_address(self, request: HttpRequest, entrant: Entrant) -> HttpResponse:

        def perform(email: str) -> str:
            guests.correct_address(entrant, actor(request), email=email)
            return "The address is corrected."

        explanation = [
            f"This is {identity(entrant)}.",
            "A prize that waits to be claimed is offered again at the new address, and the old link stops working.",
        ]
        title, state = "Correct the address", entrant.address_changes
        return ask(request, entrant, title, explanation, perform, forms.AddressForm, state=state)

    @button("Erase", "raffles.delete_entrant")
    def erase(self, request: HttpRequest, entrant: Entrant) -> HttpResponse:

        def perform() -> str:
            if entrant.profile_id:
                raise ConflictError("This is a member. Erasing their account erases them from every raffle.")
            if entrant.erased:
                raise ConflictError("This person has already been erased.")
            personal_data.erase_entrant(entrant, actor(request))
            return "Only the pseudonym is left."

        explanation = ["At a guest's request: forget who this is, for good."]
        explanation += map(_loss, entrant.awards.filter(status=Award.Status.OFFERED))
        return ask(request, entrant, "Erase", explanation, perform)


@admin.register(Entry)
class EntryAdmin(RulingAdmin):
    rule = staticmethod(disqualification.rule_on_entry)
    related = ["entrant__profile", "trigger"]
    list_display = ["id", "person", "raffle", "trigger", "occurrence", "weight", "time", "live", "disqualified"]
    time = local_time("at", "time")
    empty_text = "No entry has been earned or loaded yet."
    fields = list_display[1:]


@admin.register(Award)
class AwardAdmin(RaffleRecordAdmin):
    list_display = ["prize", "person", "raffle", "spot", "status", "deadline"]
    deadline = local_time("claim_by", "claim by")
    offered = local_time("offered_at", "offered")
    claimed = local_time("claimed_at", "claimed")
    empty_text = "Nobody has won a prize yet."
    list_filter = ["raffle", "status"]
    fields = [*list_display, "offered", "claimed", "details"]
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
    list_display = ["time", "raffle", "actor", "action", "detail", "note"]
    time = local_time("at", "time")
    empty_text = "Nothing has been done to a raffle yet."
    fields = [*list_display, "person", "public"]
