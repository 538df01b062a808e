"""Models side by side, with the blend and its A/B split."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from cmb.dashboard.confirmation import confirm
from cmb.dashboard.pages import page, require, show
from cmb.dashboard.stale_forms import MergingForm
from cmb.dashboard.templatetags.staff import cell
from matching.feed.blend import feed_settings
from matching.feed.models import FeedSettings, Recommender
from matching.staff import blending, consequences
from matching.staff.audit import record
from matching.staff.explain import source_names
from matching.staff.figures.rates import Rate
from matching.staff.figures.rollup import RECENT_DAYS, snapshot
from matching.staff.models import VIEW_FIGURES, Split
from matching.staff.pages.training import CHANGE_BLEND, training_history

WEIGHTS = ("weight", "trial_weight")
# With fewer in either blend, the variance between people is itself too uncertain for a verdict.
FEWEST_PEOPLE = 30
LISTED_SPLITS = 20


class BlendForm(MergingForm, forms.Form):
    trial_percent = forms.IntegerField(label="Members who get B (%)", min_value=0, max_value=100)

    def __init__(self, data: Any, models: list[Recommender], settings: FeedSettings) -> None:
        super().__init__(data, initial={"trial_percent": settings.trial_percent})
        self.models = models
        for model in models:
            for blend, name in zip("AB", WEIGHTS, strict=True):
                label = f"{model} in blend {blend}"
                field = forms.FloatField(label=label, min_value=0, max_value=1000, initial=getattr(model, name))
                field.widget.attrs["aria-label"] = label
                # A model that was loaded after the page was opened keeps its weights.
                field.disabled = self.is_bound and f"{name}_{model.pk}" not in data
                self.fields[f"{name}_{model.pk}"] = field

    def changed_weights(self) -> dict[int, dict[str, float]]:
        def of(model: Recommender) -> dict[str, float]:
            fields = {name: f"{name}_{model.pk}" for name in WEIGHTS}
            return {name: self.cleaned_data[field] for name, field in fields.items() if field in self.changed_data}

        return {model.pk: changes for model in self.models if (changes := of(model))}

    def rows(self) -> list[tuple[Recommender, list[forms.BoundField]]]:
        return [(model, [self[f"{name}_{model.pk}"] for name in WEIGHTS]) for model in self.models]


@page("models/", "models", VIEW_FIGURES)
def comparison(request: HttpRequest) -> HttpResponse:
    settings, models = feed_settings(), list(Recommender.objects.filter(retired=False).order_by("name"))
    form = BlendForm(request.POST if "trial_percent" in request.POST else None, models, settings)
    if request.method == "POST":
        require(request, CHANGE_BLEND)
        if (kept := request.POST.get("end")) in ("A", "B"):
            return _end_split(request, settings, models, kept)
        if form.is_valid():
            return _save(request, form, settings)
    sources = snapshot("sources")
    return show(
        request,
        "staff/models",
        "Models",
        days=RECENT_DAYS,
        made_at=sources.made_at,
        sources=_sources(sources.data, models),
        form=form,
        settings=settings,
        split=_split(settings),
        earlier_splits=[
            (one, one.results and _judged(one.results)) for one in Split.objects.order_by("-started_at")[:LISTED_SPLITS]
        ],
        **training_history(),
    )


@transaction.atomic
def _end_split(request: HttpRequest, settings: FeedSettings, models: list[Recommender], kept: str) -> HttpResponse:
    if not settings.trial_percent:
        messages.warning(request, "No split is running.")
        return redirect(request.path)
    weights = "; ".join(f"{model}: {model.trial_weight if kept == 'B' else model.weight:g}" for model in models)
    effects = [f"Everyone gets the weights of blend {kept}. {weights}", consequences.RESULT_IS_KEPT]
    question = f"End the split that began at {cell(settings.trial_started_at)}?"
    state = settings.trial_started_at
    if asking := confirm(request, question, effects, button="End the split", back=request.path, state=state):
        return asking
    blending.end_split(adopt=kept == "B")
    return _done(request, settings, f"Ended the split. Everyone has the weights of blend {kept}.")


@transaction.atomic
def _save(request: HttpRequest, form: BlendForm, settings: FeedSettings) -> HttpResponse:
    if not form.changed_data:
        messages.info(request, "Nothing was changed.")
        return redirect(request.path)
    percent = form.cleaned_data["trial_percent"] if "trial_percent" in form.changed_data else None
    changes = "; ".join(f"{form[name].label}: {form.cleaned_data[name]:g}" for name in form.changed_data)
    if effects := consequences.for_the_split(ends=percent == 0):
        question = "Save during a split?"
        if asking := confirm(request, question, [f"{changes}.", *effects], button="Save", back=request.path):
            return asking
    blending.change_blend(form.changed_weights(), percent=percent)
    return _done(request, settings, f"Saved the blend. {changes}.")


def _done(request: HttpRequest, settings: FeedSettings, what: str) -> HttpResponse:
    record(request, settings, what)
    messages.success(request, what)
    return redirect(request.path)


def _sources(measured: dict[str, Any], models: list[Recommender]) -> list[dict[str, Any]]:
    live, with_list = {model.pk: model for model in models}, snapshot("lists").data
    rows = [
        {"name": name, "model": live.get(source), "with_list": with_list.get(str(source))}
        | measured.get(str(source), {"cards": 0, "people": 0, "coverage": None})
        for source, name in source_names().items()
        if source in live or str(source) in measured
    ]
    return _with_bars(rows)


def _split(settings: FeedSettings) -> dict[str, Any] | None:
    """None until a roll-up has seen the split that is running now."""
    measured = snapshot("split").data
    if not settings.trial_percent or measured.get("started_at") != str(settings.trial_started_at):
        return None
    return _judged(measured)


def _judged(measured: dict[str, Any]) -> dict[str, Any]:
    a, b = measured["A"], measured["B"]
    verdicts = []
    if min(a["people"], b["people"]) >= FEWEST_PEOPLE:
        verdicts = [(kind, Rate(*b[kind]).minus(Rate(*a[kind]))) for kind in ("like", "match")]
    return {
        "blends": _with_bars([{"name": "A", **a}, {"name": "B", **b}]),
        "verdicts": [_verdict(kind, difference) for kind, difference in verdicts],
    }


def _verdict(kind: str, difference: Rate) -> str:
    leader = "B is ahead" if difference.low > 0 else "A is ahead" if difference.high < 0 else "no clear difference"
    value, low, high = (f"{100 * number:+.1f}" for number in difference)
    return f"{kind.capitalize()} rate: {leader}. B less A is {value} points ({low} to {high})."


def _with_bars(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Places each interval on a bar whose scale the whole column shares."""
    for kind in ("like", "match"):
        rates = [(row, Rate(*row[kind])) for row in rows if row.get(kind)]
        top = max((rate.high for _, rate in rates), default=1)
        for row, rate in rates:
            row[kind] = {**rate._asdict(), "left": rate.low / top, "width": (rate.high - rate.low) / top}
    return rows
