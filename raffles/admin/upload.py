"""Entries from a file in the admin: first a preview, then the load of exactly what was previewed."""

import secrets
from typing import Any

from django import forms
from django.contrib import messages
from django.core.cache import cache
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from unfold import widgets

from cmb.batch.options import ReadOptions
from cmb.batch.problems import BadFile, quoted
from raffles import loading
from raffles.admin.actions import actor, page_of, show
from raffles.admin.forms import choice, line
from raffles.loading.uploads import MOST_MEGABYTES, TOO_LARGE, Upload
from raffles.models import Raffle

SECONDS_KEPT = 900
SHOWN = 20
EXPLANATION = [
    "CSV, TSV, JSON Lines or Parquet, with the columns bundle, trigger and weight, and optionally at, occurrence and"
    " email. A bundle is a member's id, or any id for someone without an account.",
    "Times without an offset are read in the raffle's time zone. Rows that were loaded before change nothing.",
]


class UploadForm(forms.Form):
    file = forms.FileField(required=False, widget=widgets.UnfoldAdminFileFieldWidget)
    date_order = choice(
        "01/02/2030 means",
        [("", "Whichever the file shows"), ("dmy", "1 February"), ("mdy", "January 2")],
        required=False,
    )
    decimal = choice(
        "Decimal mark", [("", "Whichever the file shows"), ("point", "Point"), ("comma", "Comma")], required=False
    )
    encoding = line("Encoding", 32, initial="utf-8")
    guests = forms.BooleanField(
        label="The bundles are not members' ids, even where they look the same",
        required=False,
        widget=widgets.UnfoldBooleanWidget,
    )

    def clean_file(self) -> Any:
        file = self.cleaned_data["file"]
        if not file:
            raise forms.ValidationError("Choose a file.")
        if file.size > MOST_MEGABYTES * 2**20:
            raise forms.ValidationError(TOO_LARGE)
        return file


def upload_page(request: HttpRequest, raffle: Raffle) -> HttpResponse:
    token = request.POST.get("load")
    form = UploadForm(request.POST, request.FILES) if request.method == "POST" and not token else UploadForm()
    preview = None
    try:
        if token:
            _load(request, raffle, token)
            return redirect(page_of(raffle))
        if form.is_valid():
            preview = _preview(request, raffle, form.cleaned_data)
    except BadFile as error:
        messages.error(request, str(error))
    with timezone.override(raffle.zone):
        return show(request, "upload", raffle, "Upload entries", explanation=EXPLANATION, form=form, preview=preview)


def _key(request: HttpRequest, raffle: Raffle, token: str) -> str:
    return f"raffle-upload:{request.user.pk}:{raffle.pk}:{token[:32]}"


def _preview(request: HttpRequest, raffle: Raffle, data: dict[str, Any]) -> dict[str, Any]:
    options = ReadOptions(data["encoding"], data["date_order"] or None, data["decimal"] or None, raffle.timezone)
    upload, token = Upload(data["file"].name, data["file"].read(), options, data["guests"]), secrets.token_hex(16)
    with upload.checked(raffle) as batch:
        cache.set(_key(request, raffle, token), upload, SECONDS_KEPT)
        unused = [f"Columns not used: {', '.join(map(quoted, batch.ignored))}."] if batch.ignored else []
        counts = {"Rows": batch.total, "Good": len(batch), "Rejected": batch.rejected, **batch.counts}
        return {
            "name": upload.name,
            "token": token,
            "good": len(batch),
            "rejected": batch.rejected,
            "facts": counts | loading.summary(batch),
            "notes": batch.notes + unused,
            "problems": batch.problems(SHOWN),
            "rows": batch.preview(SHOWN),
        }


def _load(request: HttpRequest, raffle: Raffle, token: str) -> None:
    upload = cache.get(_key(request, raffle, token))
    if upload is None:
        raise BadFile("That preview has expired, or has already been loaded. Choose the file again.")
    load = upload.load(raffle, actor(request))
    cache.delete(_key(request, raffle, token))
    counts = load.counts | ({"rejected": load.rejected} if load.rejected else {})
    messages.success(request, "; ".join(f"{rows:,} {outcome}" for outcome, rows in counts.items()) + ".")
