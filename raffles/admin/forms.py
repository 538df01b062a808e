from collections import Counter
from typing import Any
from zoneinfo import available_timezones

from django import forms
from unfold import widgets
from unfold.forms import PaginationInlineFormSet

from cmb import countries
from raffles.entries.earning import plain_code
from raffles.lifecycle import schedule
from raffles.models import Kind, Raffle, Reason, SourceKind, Trigger

ZONES = sorted(zone for zone in available_timezones() if "/" in zone or zone == "UTC")
STAFF_REASONS = [Reason.FRAUD, Reason.DUPLICATE, Reason.INELIGIBLE, Reason.BROKE_RULES, Reason.DECLINED]


def line(label: str, max_length: int, **options: Any) -> forms.CharField:
    widget = widgets.UnfoldAdminTextInputWidget({"autocomplete": "off"})
    return forms.CharField(label=label, max_length=max_length, widget=widget, **options)


def paragraph(label: str, **options: Any) -> forms.CharField:
    widget = widgets.UnfoldAdminTextareaWidget({"rows": 3})
    return forms.CharField(label=label, max_length=2000, widget=widget, **options)


def choice(label: str, choices: Any, **options: Any) -> forms.ChoiceField:
    return forms.ChoiceField(label=label, choices=choices, widget=widgets.UnfoldAdminSelectWidget, **options)


def moment(label: str) -> forms.DateTimeField:
    widget = widgets.UnfoldAdminTextInputWidget({"type": "datetime-local", "step": "1"})
    return forms.DateTimeField(label=label, widget=widget, help_text="In the raffle's time zone.")


class RaffleForm(forms.ModelForm[Raffle]):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if "timezone" in self.fields:
            self.fields["timezone"].widget = widgets.UnfoldAdminSelectWidget(choices=[(zone, zone) for zone in ZONES])

    def clean_countries(self) -> str:
        codes = set(self.cleaned_data["countries"].upper().replace(",", " ").split())
        if unknown := codes - countries.COUNTRIES:
            raise forms.ValidationError(f"{min(unknown)} is not {countries.EXPECTED}.")
        return " ".join(sorted(codes))

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if data.get("max_age") and data["max_age"] < data.get("min_age", 0):
            self.add_error("max_age", "This is below the minimum age.")
        names = ("closes_at", "source_kind", "source_at", "source_description")
        if all(name in data for name in names):
            for fault in schedule.source_faults(Raffle(**{name: data[name] for name in names})):
                self.add_error("source_at", fault)
        return super().clean() or data


class TriggerForm(forms.ModelForm[Trigger]):
    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if "code" in data and "kind" in data:
            if data["kind"] == Kind.CODE and len(plain_code(data["code"])) < 4:
                self.add_error("code", "Give a code of at least four characters.")
            if data["kind"] != Kind.CODE and data["code"]:
                self.add_error("code", "Only a trigger of the kind “A secret code” has one.")
        if self.instance.pk and "key" in self.changed_data and self._has_entries():
            self.add_error("key", "Entries have been loaded under the old key.")
        return super().clean() or data

    def _has_entries(self) -> bool:
        return self.instance.raffle.entries.filter(trigger=self.instance).exists()


class TriggerFormSet(PaginationInlineFormSet):  # type: ignore[misc]
    def clean(self) -> None:
        super().clean()
        kinds = Counter(form.cleaned_data.get("kind") for form in self.forms if not form.cleaned_data.get("DELETE"))
        for kind in (Kind.REFERRAL, Kind.PROFILE_COMPLETED, Kind.FIRST_MATCH):
            if kinds[kind] > 1:
                raise forms.ValidationError(f"A raffle has at most one trigger of the kind “{kind.label}”.")


class ExtendForm(forms.Form):
    closes_at = moment("New closing time")


class ExtendAndRenameForm(ExtendForm):
    source_description = line("Which public value now decides", 500)
    source_at = moment("It appears at")


class CancelForm(forms.Form):
    notice = paragraph("Why, for the public page")


class SpotPrizeForm(forms.Form):
    prize = line("Prize", 200)


class SignatureForm(forms.Form):
    typed = paragraph("Signature", help_text="Or the relay's whole reply.")


class TypedTwiceForm(forms.Form):
    typed = line("The value", 500, help_text="Only the result itself, such as 4 8 15 16 23 42.")
    typed_again = line("The value again", 500)


DRAW_FORMS: dict[str, type[forms.Form]] = {
    SourceKind.DRAND: SignatureForm,
    SourceKind.PUBLIC: TypedTwiceForm,
    SourceKind.SECRET: forms.Form,
}


class ReinstateForm(forms.Form):
    note = paragraph("Why, for the audit trail")


class DisqualifyForm(forms.Form):
    # No default: after the close, the reason is public for good.
    reason = choice("Reason", [("", ""), *((reason.value, reason.label) for reason in STAFF_REASONS)])
    note = paragraph("Note", required=False, help_text="For the audit trail. It is never public.")


class AddressForm(forms.Form):
    email = forms.EmailField(label="E-mail address", max_length=254, widget=widgets.UnfoldAdminEmailInputWidget)


class ExportForm(forms.Form):
    list = choice("List", [(name, name.title()) for name in ("winners", "entrants", "entries")])
