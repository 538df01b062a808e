"""Entries from a file in the admin: first a preview, then the load of exactly what was previewed."""

import secrets
from typing import Any, NamedTuple

from django import forms
from django.contrib import messages
from django.core.cache import cache
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.html import format_html
from django.utils.text import slugify
from unfold import widgets

from cmb.batch.options import ReadOptions
from cmb.batch.problems import Advice, BadFile, quoted, reword
from raffles.admin.actions import actor, page_of, show
from raffles.admin.forms import choice, line
from raffles.loading.uploads import MOST_MEGABYTES, TOO_LARGE, Upload
from raffles.models import Raffle

SECONDS_KEPT = 900
SHOWN = 20
ADVICE = {
    Advice.ENCODING: "save it as UTF-8, or give its encoding below, such as cp1252",
    Advice.DATE_ORDER: "choose what 01/02/2030 means, below",
    Advice.DECIMAL: "choose the decimal mark, below",
}
EXPLANATION = [
    "CSV, TSV, Excel, JSON Lines or Parquet, with the columns bundle, trigger and weight, and optionally at,"
    " occurrence and email. A bundle is a member's id, or any id for someone without an account.",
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
    add_triggers = forms.BooleanField(
        label="Add the triggers that the raffle lacks. They are public",
        required=False,
        widget=widgets.UnfoldBooleanWidget,
    )

    def clean_file(self) -> Any:
        file = self.cleaned_data["file"]
        if file and file.size > MOST_MEGABYTES * 2**20:
            raise forms.ValidationError(TOO_LARGE)
        return file


class Kept(NamedTuple):
    """A file between two requests, with what its preview promised."""

    upload: Upload
    facts: dict[str, int] | None


def upload_page(request: HttpRequest, raffle: Raffle) -> HttpResponse:
    form = UploadForm(request.POST, request.FILES) if request.method == "POST" else UploadForm()
    token, preview = request.POST.get("token", ""), None
    kept: Kept | None = cache.get(_key(request, raffle, token)) if token else None
    if form.is_valid() and not (kept or form.cleaned_data["file"]):
        gone = "That preview has expired, or has already been loaded. Choose the file again."
        form.add_error("file", gone if token else "Choose a file.")
    if form.is_valid():
        upload = _upload(raffle, form.cleaned_data, kept)
        try:
            preview = _preview(raffle, upload)
            if "load" in request.POST and kept == Kept(upload, preview["facts"]):
                _load(request, raffle, upload)
                cache.delete(_key(request, raffle, token))
                return redirect(page_of(raffle))
        except BadFile as error:
            form.add_error(None, reword(str(error), ADVICE))
        if "load" in request.POST and preview and not form.errors:
            messages.warning(request, "Not loaded: the file, an option or the raffle has changed. Check this preview.")
        cache.delete(_key(request, raffle, token))
        token, kept = secrets.token_hex(16), Kept(upload, preview["facts"] if preview else None)
        cache.set(_key(request, raffle, token), kept, SECONDS_KEPT)
    if kept:
        form["file"].help_text = format_html("Leave this empty to go on with {}.", kept.upload.name)
    context = {"explanation": EXPLANATION, "form": form, "preview": preview, "token": token if kept else ""}
    with timezone.override(raffle.zone):
        return show(request, "upload", raffle, "Upload entries", **context)


def _key(request: HttpRequest, raffle: Raffle, token: str) -> str:
    return f"raffle-file:{request.user.pk}:{raffle.pk}:{slugify(token[:32])}"


def _upload(raffle: Raffle, data: dict[str, Any], kept: Kept | None) -> Upload:
    options = ReadOptions(
        encoding=data["encoding"],
        date_order=data["date_order"] or None,
        decimal=data["decimal"] or None,
        timezone=raffle.timezone,
    )
    file = data["file"]
    name, content = (kept.upload.name, kept.upload.content) if kept and not file else (file.name, file.read())
    return Upload(name, content, options, data["guests"], data["add_triggers"])


def _preview(raffle: Raffle, upload: Upload) -> dict[str, Any]:
    with upload.rehearsed(raffle) as batch:
        unused = [f"Columns not used: {', '.join(map(quoted, batch.ignored))}."] if batch.ignored else []
        return {
            "name": upload.name,
            "good": len(batch),
            "rejected": batch.rejected,
            "facts": {"rows": batch.total, "rejected": batch.rejected, "entered": 0, **batch.counts},
            "notes": [reword(note, ADVICE) for note in batch.notes + unused],
            "problems": [reword(str(problem), ADVICE) for problem in batch.problems(SHOWN)],
            "rows": batch.preview(SHOWN),
        }


def _load(request: HttpRequest, raffle: Raffle, upload: Upload) -> None:
    load = upload.load(raffle, actor(request))
    counts = {"entered": 0} | load.counts | ({"rejected": load.rejected} if load.rejected else {})
    messages.success(request, "; ".join(f"{rows:,} {outcome}" for outcome, rows in counts.items()) + ".")
