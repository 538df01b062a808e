"""A raffle's own page: its terms, which only a draft can change, and how it stands."""

from collections import Counter
from typing import Any

from django.contrib import admin, messages
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from unfold.admin import TabularInline

from cmb.dashboard.panels import Link
from raffles.admin import forms
from raffles.admin.actions import actor, page_of
from raffles.admin.running import RunningAdmin
from raffles.lifecycle import audit, draws, schedule
from raffles.lifecycle.locks import lock
from raffles.models import Prize, Raffle, State, Trigger
from raffles.tickets import indexing


def _is_draft(raffle: Raffle | None) -> bool:
    return raffle is None or raffle.state == State.DRAFT


class TermsInline(TabularInline):  # type: ignore[misc]
    """Whoever may see or edit a raffle may do the same to its prizes and triggers."""

    hide_title = True

    def has_view_permission(self, request: HttpRequest, obj: Raffle | None = None) -> bool:
        return True

    def has_change_permission(self, request: HttpRequest, obj: Raffle | None = None) -> bool:
        return _is_draft(obj) and request.user.has_perm("raffles.change_raffle" if obj else "raffles.add_raffle")

    has_add_permission = has_delete_permission = has_change_permission

    def get_extra(self, request: HttpRequest, obj: Raffle | None = None, **kwargs: Any) -> int:
        return 0 if obj else 1


class PrizeInline(TermsInline):
    model = Prize


class TriggerInline(TermsInline):
    model = Trigger
    form = forms.TriggerForm
    formset = forms.TriggerFormSet

    def get_exclude(self, request: HttpRequest, obj: Raffle | None = None) -> list[str]:
        return [] if not obj or request.user.has_perm("raffles.change_raffle") else ["code"]


@admin.register(Raffle)
class RaffleAdmin(RunningAdmin):
    form = forms.RaffleForm
    inlines = [PrizeInline, TriggerInline]
    list_display = ["title", "slug", "phase", "opens", "closes"]
    list_filter = ["state"]
    search_fields = ["title", "slug"]
    ordering = ["-pk"]
    actions = None
    view_on_site = False
    empty_text = "There are no raffles yet."
    readonly_fields = ["summary", "randomness", "lists"]
    terms: list[tuple[str | None, dict[str, Any]]] = [
        (None, {"fields": ["title", "slug", "description", "rules"]}),
        ("When", {"fields": ["timezone", "opens_at", "closes_at"]}),
        ("Who", {"fields": ["min_age", "max_age", "countries", "cap"]}),
        ("The draw", {"fields": ["source_kind", "source_at", "source_description", "alternates", "claim_days"]}),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Raffle]:
        """A draft is for those who write raffles."""
        raffles: QuerySet[Raffle] = super().get_queryset(request)
        writes = any(map(request.user.has_perm, ("raffles.add_raffle", "raffles.change_raffle", "raffles.add_entry")))
        return raffles if writes else raffles.exclude(state=State.DRAFT)

    def get_fieldsets(self, request: HttpRequest, obj: Raffle | None = None) -> list[Any]:
        return [(None, {"fields": self.readonly_fields}), *self.terms] if obj else self.terms

    def get_prepopulated_fields(self, request: HttpRequest, obj: Raffle | None = None) -> dict[str, list[str]]:
        return {} if obj else {"slug": ["title"]}

    def has_change_permission(self, request: HttpRequest, obj: Raffle | None = None) -> bool:
        return _is_draft(obj) and bool(super().has_change_permission(request, obj))

    def has_delete_permission(self, request: HttpRequest, obj: Raffle | None = None) -> bool:
        return _is_draft(obj) and bool(super().has_delete_permission(request, obj))

    def changeform_view(self, request: HttpRequest, object_id: str | None = None, *args: Any, **kwargs: Any) -> Any:
        """Times are read and shown in the raffle's own zone."""
        raffle = self.get_object(request, object_id) if object_id else None
        zone = request.POST.get("timezone", "")
        with timezone.override(zone if zone in forms.ZONES else raffle.timezone if raffle else "UTC"):
            if raffle and request.method == "POST":
                with transaction.atomic():
                    # Locked, or an edit could land after the terms were published.
                    if not _is_draft(lock(raffle.pk)) and request.user.has_perm("raffles.change_raffle"):
                        messages.error(request, "Not saved: the raffle has been published, which fixed its terms.")
                        return redirect(page_of(raffle))
                    response = super().changeform_view(request, object_id, *args, **kwargs)
            else:
                response = super().changeform_view(request, object_id, *args, **kwargs)
            return response.render() if isinstance(response, TemplateResponse) else response

    def save_model(self, request: HttpRequest, obj: Raffle, form: Any, change: bool) -> None:
        obj.save(update_fields=list(form.fields) if change else None)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        changed = form.changed_data + [formset.prefix for formset in formsets if formset.has_changed()]
        audit.log(form.instance, actor(request), "edited" if change else "created", ", ".join(changed) * change)

    def response_add(self, request: HttpRequest, obj: Raffle, post_url_continue: str | None = None) -> HttpResponse:
        if "_save" in request.POST:  # The next steps are on the raffle's own page.
            request.POST = request.POST.copy()  # type: ignore[assignment]
            request.POST["_continue"] = "1"  # type: ignore[misc]
        return super().response_add(request, obj, post_url_continue)  # type: ignore[no-any-return]

    def response_change(self, request: HttpRequest, obj: Raffle) -> HttpResponse:
        if (button := request.POST.get("_then")) in self.actions_detail:
            messages.success(request, "Your edits are saved.")
            return redirect(f"admin:raffles_raffle_{button}", obj.pk)
        return super().response_change(request, obj)  # type: ignore[no-any-return]

    def get_deleted_objects(
        self, objs: Any, request: HttpRequest
    ) -> tuple[list[str], dict[str, int], set[str], list[str]]:
        return [f"{raffle}, with any entries that were loaded into it" for raffle in objs], {}, set(), []

    def delete_model(self, request: HttpRequest, obj: Raffle) -> None:
        schedule.discard(obj.pk, actor(request))

    @admin.display(description="state")
    def phase(self, raffle: Raffle) -> str:
        return raffle.phase.capitalize()

    @admin.display(ordering="opens_at")
    def opens(self, raffle: Raffle) -> str:
        return raffle.local(raffle.opens_at)

    @admin.display(ordering="closes_at")
    def closes(self, raffle: Raffle) -> str:
        return raffle.local(raffle.closes_at)

    @admin.display(description="State")
    def summary(self, raffle: Raffle) -> str:
        lines = [self.phase(raffle)]
        if totals := indexing.totals([raffle]).get(raffle.pk):
            lines[0] += f": {totals}"
        if raffle.state == State.DRAFT:
            lines += [f"Before publishing: {fault}" for fault in schedule.faults(raffle)]
        if raffle.state in (State.CLOSED, State.DRAWN):
            lines.append(f"Manifest {raffle.draw.manifest_sha256}")
        if raffle.state == State.DRAWN:
            provable = raffle.draw.assurance == "provably fair"
            proof = "can be proved fair with the hash that entrants were sent" if provable else "is reproducible"
            lines.append(f"The draw {proof}, and its value is {raffle.draw.value_check}")
        if unheld := Counter(draws.unheld_prizes(raffle)):
            lines += [f"Nobody holds {count:,} of {prize}: no alternate is left" for prize, count in unheld.items()]
        return format_html_join("", '<p class="staff-text">{}</p>', ((line,) for line in lines))

    @admin.display(description="Randomness")
    def randomness(self, raffle: Raffle) -> str:
        return format_html('<p class="staff-text">{}</p>', schedule.describe_source(raffle))

    @admin.display(description="See")
    def lists(self, raffle: Raffle) -> str:
        names = {"entrant": "Entrants", "entry": "Entries", "award": "Winners", "auditrow": "Audit trail"}
        query = f"?raffle__id__exact={raffle.pk}"
        links = [Link(text, reverse(f"admin:raffles_{model}_changelist") + query) for model, text in names.items()]
        if raffle.state != State.DRAFT:
            links.append(Link("Public page", raffle.get_absolute_url()))
        return format_html_join(" · ", "{}", ((str(link),) for link in links))
