"""One measured figure, beside its baseline and its target."""

import json
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Figure:
    figure: str
    unit: str
    ours: float
    baseline: float | None = None
    target: str | None = None
    met: bool | None = None

    @classmethod
    def rate(cls, figure: str, unit: str, ours: float, baseline: float, *, times: float) -> Figure:
        """More is better: ours should be at least `times` the baseline."""
        return cls(figure, unit, ours, baseline, f">= {times:g}x baseline", bool(ours >= times * baseline))

    @classmethod
    def cost(cls, figure: str, unit: str, ours: float, baseline: float, *, times: float) -> Figure:
        """Less is better: the baseline should cost at least `times` ours."""
        return cls(figure, unit, ours, baseline, f"<= baseline / {times:g}", bool(ours * times <= baseline))

    @classmethod
    def within(cls, figure: str, unit: str, ours: float, baseline: float, *, times: float) -> Figure:
        """Less is better: ours may cost up to `times` the baseline."""
        return cls(figure, unit, ours, baseline, f"<= {times:g}x baseline", bool(ours <= times * baseline))

    @classmethod
    def at_most(cls, figure: str, unit: str, ours: float, limit: float, baseline: float | None = None) -> Figure:
        return cls(figure, unit, ours, baseline, f"<= {limit:g}", bool(ours <= limit))

    @classmethod
    def at_least(cls, figure: str, unit: str, ours: float, limit: float, baseline: float | None = None) -> Figure:
        return cls(figure, unit, ours, baseline, f">= {limit:g}", bool(ours >= limit))

    def unjudged_if(self, quick: bool) -> Figure:
        """For a target that a small or short run cannot show."""
        return replace(self, target=None, met=None) if quick else self

    def as_json(self) -> str:
        return json.dumps(vars(self), default=float)

    def as_text(self) -> str:
        line = f"{self.figure}: {_number(self.ours)} {self.unit}"
        if self.baseline is not None:
            ratio = f", ratio {self.ours / self.baseline:.3g}" if self.baseline else ""
            line += f" (baseline {_number(self.baseline)}{ratio})"
        if self.target:
            line += f"  target {self.target}: {'met' if self.met else 'MISSED'}"
        return line


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
