"""The public pages. They show pseudonyms and never a person."""

import math
from collections import Counter
from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from importlib.resources import files
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import get_language, gettext, ngettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_safe

from cmb import languages
from cmb.api.errors import OUTAGES
from cmb.errors import DomainError, NotFoundError, ThrottledError, UnavailableError
from cmb.throttling import Throttle, client_address
from raffles import wording
from raffles.draw import drand, verifier
from raffles.draw.sources import Drand
from raffles.entries import reminders
from raffles.lifecycle import draws, schedule
from raffles.models import Raffle, State
from raffles.prizes import awards, mail
from raffles.tickets import indexing

# A million entrants make 20 MB.
DOWNLOADS = Throttle("raffle-download", 30, timedelta(minutes=1))
LISTED = 100

View = Callable[..., HttpResponse]


class GuestForm(forms.Form):
    email = forms.EmailField(label=_("Your e-mail address"), max_length=254)


class ClaimForm(forms.Form):
    details = forms.CharField(
        label=_("How should we deliver it?"), max_length=2000, required=False, widget=forms.Textarea({"rows": 4})
    )


def with_error_page(view: View) -> View:
    @wraps(view)
    def guarded(request: HttpRequest, **arguments: str) -> HttpResponse:
        try:
            return view(request, **arguments)
        except (DomainError, *OUTAGES) as cause:
            error = cause if isinstance(cause, DomainError) else UnavailableError(retry_after=1)
            response = render(request, "raffles/error.html", {"message": _message(error)}, status=error.status)
            if error.retry_after:
                response["Retry-After"] = error.retry_after
            return response

    return languages.translated_page(guarded)


def _message(error: DomainError) -> str:
    if isinstance(error, UnavailableError):
        return gettext("The service is briefly unavailable. Try again.")
    if isinstance(error, ThrottledError):
        minutes = math.ceil(error.retry_after / 60)
        return ngettext(
            "Too many requests. Try again in {minutes} minute.",
            "Too many requests. Try again in {minutes} minutes.",
            minutes,
        ).format(minutes=minutes)
    return error.message


@require_safe
@languages.translated_page
def index(request: HttpRequest) -> HttpResponse:
    return render(request, "raffles/index.html", {"raffles": schedule.published().order_by("-opens_at")[:LISTED]})


@require_safe
@languages.translated_page
def checking_page(request: HttpRequest) -> HttpResponse:
    return render(request, "raffles/checking.html")


@require_safe
def verifier_file(request: HttpRequest) -> HttpResponse:
    return HttpResponse(verifier.archive(), "application/zip")


@require_safe
def specification(request: HttpRequest) -> HttpResponse:
    text = files("raffles.draw").joinpath("specification.md").read_bytes()
    return HttpResponse(text, "text/plain; charset=utf-8")


@require_http_methods(["GET", "HEAD", "POST"])
@with_error_page
def raffle_page(request: HttpRequest, slug: str) -> HttpResponse:
    raffle = schedule.find_published(slug)
    form = GuestForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        reminders.remind_guest(raffle, form.cleaned_data["email"], client_address(request), get_language() or "")
        return redirect(f"{request.path}?sent=1#line")
    return show(request, raffle, form=form)


def show(request: HttpRequest, raffle: Raffle, **context: Any) -> HttpResponse:
    """Also staff's preview of a draft."""
    source = raffle.source
    context |= {
        "raffle": raffle,
        "totals": indexing.totals([raffle]).get(raffle.pk),
        "source": wording.source(schedule.describe_source(raffle)),
        "round_url": drand.address_of(source.round) if isinstance(source, Drand) else "",
        "history": raffle.audit.filter(public=True).order_by("pk"),
    }
    if raffle.state in (State.CLOSED, State.DRAWN):
        context |= _results(raffle)
    sought = request.GET.get("line", "").strip().lower()
    if sought.isascii() and sought.isalnum():
        context["line"] = raffle.entrants.filter(pseudonym=sought, tickets__gt=0).first()
    with timezone.override(raffle.zone):
        return render(request, "raffles/raffle.html", context | {"sought": sought})


def _results(raffle: Raffle) -> dict[str, Any]:
    record, prizes = draws.record_of(raffle, with_manifest=False), schedule.prize_names(raffle)
    prize_of = dict(zip(record.holders, prizes, strict=True))
    removal_of = {removal.pseudonym: removal for removal in record.removals}
    places = [
        {
            "pseudonym": one,
            "alternate": place >= len(prizes),
            "prize": prize_of.get(one),
            "removal": removal_of.get(one),
        }
        for place, one in enumerate(record.order)
    ]
    drawn, unheld = set(record.order), draws.unheld_prizes(raffle)
    others = [removal for removal in record.removals if removal.pseudonym not in drawn]
    return {"draw": raffle.draw, "places": places, "other_removals": others, "unheld": Counter(unheld).items()}


def _download(request: HttpRequest, raffle: Raffle, read: Callable[[Raffle], bytes], kind: str) -> HttpResponse:
    DOWNLOADS.spend(client_address(request))
    name = f"{raffle.slug}-{request.path.rpartition('/')[2]}"
    return HttpResponse(read(raffle), kind, headers={"Content-Disposition": f'attachment; filename="{name}"'})


@require_safe
@with_error_page
def manifest_file(request: HttpRequest, slug: str) -> HttpResponse:
    raffle = schedule.find_published(slug)
    if raffle.state not in (State.CLOSED, State.DRAWN):
        raise NotFoundError(gettext("The manifest is made when the raffle closes."))
    return _download(request, raffle, draws.manifest_of, "text/plain; charset=utf-8")


@require_safe
@with_error_page
def record_file(request: HttpRequest, slug: str) -> HttpResponse:
    raffle = schedule.find_published(slug)
    if raffle.state != State.DRAWN:
        raise NotFoundError(gettext("The record is made by the draw."))
    return _download(request, raffle, draws.record_file, "application/json")


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
@with_error_page
def claim_page(request: HttpRequest, token: str) -> HttpResponse:
    """Opening the link claims nothing, since mail scanners open links."""
    award = mail.award_of_link(token)
    languages.follow_member(request, mail.language_of(award.entrant))
    form = ClaimForm(request.POST if request.method == "POST" else None, initial={"details": award.details})
    if "decline" in request.POST:
        awards.decline([award])
        return redirect(request.path)
    if form.is_valid():
        awards.claim([award], form.cleaned_data["details"])
        return redirect(request.path)
    with timezone.override(award.raffle.zone):
        context = {"award": award, "raffle": award.raffle, "claimable": awards.is_claimable(award), "form": form}
        return render(request, "raffles/claim.html", context)
