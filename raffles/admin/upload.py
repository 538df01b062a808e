"""Entries from a file in the admin: first a preview, then the load of exactly what was previewed."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from typing import Any

from django import forms
from django.contrib import messages
from django.core.cache import cache
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.html import escape
from unfold import widgets

from cmb.batch.batch import Batch
from cmb.batch.history import note_outcome, record_load
from cmb.batch.options import ReadOptions
from cmb.batch.problems import BadFile, quoted
from cmb.batch.reader import read_batch
from raffles import loading
from raffles.admin.actions import actor, page_of, show
from raffles.admin.forms import choice, line
from raffles.models import Raffle

MOST_MEGABYTES = 10
MOST_ROWS = 200_000
SECONDS_KEPT = 900
SHOWN = 20
TOO_LARGE = f"Uploads take up to {MOST_MEGABYTES} MB and {MOST_ROWS:,} rows. Use `cmb load_entries` for more."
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


@dataclass(frozen=True)
class Upload:
    name: str
    content: bytes
    options: ReadOptions
    guests: bool

    @contextmanager
    def checked(self, raffle: Raffle) -> Iterator[Batch]:
        with read_batch(BytesIO(self.content), loading.COLUMNS, self.options) as batch:
            if batch.total > MOST_ROWS:
                raise BadFile(TOO_LARGE)
            loading.validate(batch, raffle, guests=self.guests)
            yield batch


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
        messages.error(request, escape(error))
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
    with record_load("load_entries", upload.name) as load, upload.checked(raffle) as batch:
        loading.write(batch, raffle, actor(request), upload.name)
        note_outcome(load, batch)
    cache.delete(_key(request, raffle, token))
    counts = load.counts | ({"rejected": load.rejected} if load.rejected else {})
    messages.success(request, "; ".join(f"{rows:,} {outcome}" for outcome, rows in counts.items()) + ".")
