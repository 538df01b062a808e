"""Where the link in the e-mail about a ban leads, so that appeals work before an app has a screen for them."""

from typing import Any

from django import forms
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from cmb import languages
from cmb.errors import DomainError
from cmb.forms import TextField
from matching.accounts import bans
from matching.safety import appeals
from matching.safety.models import LONGEST_DETAILS


class AppealForm(forms.Form):
    text = TextField(label=_("Why should we look again?"), max_length=LONGEST_DETAILS, widget=forms.Textarea)


@csrf_exempt  # No cookie plays a part: the token is the credential.
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
@languages.translated_page
def appeal_page(request: HttpRequest) -> HttpResponse:
    token, form = request.GET.get("token", ""), AppealForm(request.POST or None, label_suffix="")
    context: dict[str, Any] = {"app": settings.APP_NAME, "form": form}
    try:
        profile = appeals.holder_of(token)
        languages.follow_member(request, profile.language)
        context |= appeals.explain(profile) | {"until": bans.suspended_until(profile.pk)}
        if form.is_valid():
            appeals.lodge(token, form.cleaned_data["text"])
            return redirect(request.get_full_path())
    except DomainError as error:
        return render(request, "account/appeal.html", context | {"error": error.message}, status=error.status)
    return render(request, "account/appeal.html", context)
