"""The buttons with which staff run a raffle."""

from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.contrib import messages
from django.core.management import call_command
from django.db import transaction
from django.forms import model_to_dict
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from cmb.dashboard.confirmation import confirm
from raffles import views
from raffles.admin import forms, upload
from raffles.admin.actions import ButtonsAdmin, actor, ask, button, page_of
from raffles.admin.records import identity
from raffles.draw import drand
from raffles.draw.sources import Drand
from raffles.lifecycle import audit, draws, schedule
from raffles.lifecycle.locks import lock
from raffles.models import RUNNING, UNFROZEN, Raffle, SourceKind, State
from raffles.prizes import awards

RUN = "raffles.change_raffle"
SEE_ENTRANTS = "raffles.view_entrant"
PHASES = {
    "publish": [State.DRAFT],
    "extend": RUNNING,
    "cancel": RUNNING,
    "spot_prize": [State.OPEN],
    "draw": [State.CLOSED],
    "upload": UNFROZEN,
}


class RunningAdmin(ButtonsAdmin):
    actions_detail = ["preview", "publish", "draw", "spot_prize", "upload", "export", "extend", "cancel"]

    def offers(self, name: str, row: Raffle) -> bool:
        return row.phase in PHASES.get(name, State.values)

    @button("Preview", "raffles.view_raffle")
    def preview(self, request: HttpRequest, raffle: Raffle) -> HttpResponse:
        return views.show(request, raffle)

    @button("Publish", RUN)
    @transaction.atomic
    def publish(self, request: HttpRequest, raffle: Raffle) -> HttpResponse:
        raffle = lock(raffle.pk)  # What is agreed to is what is published.
        if faults := schedule.faults(raffle) if raffle.state == State.DRAFT else ["It has already been published."]:
            messages.error(request, f"Not published. {' '.join(faults)}")
            return redirect(page_of(raffle))
        opening = f"at {raffle.local(raffle.opens_at)}" if raffle.opens_at > timezone.now() else "at once"
        consequences = [
            f"It opens {opening}, and closes at {raffle.local(raffle.closes_at)}.",
            f"Prizes: {', '.join(f'{one.quantity:,} of {one}' for one in raffle.prizes.all())}.",
            f"Triggers: {', '.join(map(str, raffle.triggers.all()))}.",
            f"The draw will use {schedule.describe_source(raffle)}.",
            "Its terms become public and fixed. From then on it can only be extended or cancelled.",
        ]
        terms = model_to_dict(raffle), list(raffle.triggers.values())
        question, back = f"Publish {raffle}?", page_of(raffle)
        if asking := confirm(request, question, consequences, button="Publish", back=back, state=terms):
            return asking
        messages.success(request, f"The raffle is {schedule.publish(raffle.pk, actor(request)).state}.")
        return redirect(back)

    @button("Extend", RUN)
    def extend(self, request: HttpRequest, raffle: Raffle) -> HttpResponse:
        explanation = [
            f"It closes at {raffle.local(raffle.closes_at)}, and uses {schedule.describe_source(raffle)}.",
            "A public source of randomness moves with the close, and the change is announced on the raffle's page.",
        ]

        def perform(**changes: Any) -> str:
            extended = schedule.extend(raffle.pk, actor(request), **changes)
            return f"It now closes at {extended.local(extended.closes_at)}."

        form = forms.ExtendAndRenameForm if raffle.source_kind == SourceKind.PUBLIC else forms.ExtendForm
        return ask(request, raffle, "Extend", explanation, perform, form, state=raffle.closes_at.timestamp())

    @button("Cancel", RUN)
    def cancel(self, request: HttpRequest, raffle: Raffle) -> HttpResponse:

        def perform(notice: str) -> str:
            schedule.cancel(raffle.pk, actor(request), notice=notice)
            return "The raffle is cancelled."

        explanation = ["There will be no draw. This is public, and cannot be undone."]
        return ask(request, raffle, "Cancel the raffle", explanation, perform, forms.CancelForm)

    @button("Spot prize", RUN)
    def spot_prize(self, request: HttpRequest, raffle: Raffle) -> HttpResponse:

        def perform(prize: str) -> str:
            winner = awards.give_spot_prize(raffle.pk, actor(request), prize=prize).entrant
            return f"{identity(winner) if request.user.has_perm(SEE_ENTRANTS) else winner} has won the spot prize."

        explanation = ["One entrant is picked by their tickets and offered the prize at once. They stay in the draw."]
        return ask(request, raffle, "Give a spot prize", explanation, perform, forms.SpotPrizeForm)

    @button("Draw", RUN)
    def draw(self, request: HttpRequest, raffle: Raffle) -> HttpResponse:

        def perform(**typed: str) -> str:
            result = draws.draw(raffle.pk, actor(request), **typed)
            return f"Drawn, and the value is {result.value_check}."

        explanation = [f"The draw uses {schedule.describe_source(raffle)}.", "It happens once, and is never redone."]
        link = drand.address_of(raffle.source.round) if isinstance(raffle.source, Drand) else ""
        return ask(request, raffle, "Draw", explanation, perform, forms.DRAW_FORMS[raffle.source_kind], link)

    @button("Upload", "raffles.add_entry")
    def upload(self, request: HttpRequest, raffle: Raffle) -> HttpResponse:
        return upload.upload_page(request, raffle)

    @button("Export", SEE_ENTRANTS)
    def export(self, request: HttpRequest, raffle: Raffle) -> HttpResponse:
        explanation = ["A CSV file that is safe to open in a spreadsheet. It holds personal data."]
        return ask(
            request, raffle, "Export", explanation, lambda list: _export(request, raffle, list), forms.ExportForm
        )


def _export(request: HttpRequest, raffle: Raffle, what: str) -> Any:
    audit.log(raffle, actor(request), "exported", what)
    with TemporaryDirectory() as folder:
        path = Path(folder, f"{raffle.slug}-{what}.csv")
        call_command("export_entries", path, raffle=raffle.slug, list=what, verbosity=0, stdout=StringIO())
        return FileResponse(path.open("rb"), as_attachment=True)  # The open file outlives its folder.
