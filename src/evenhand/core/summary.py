"""What a probe makes of its scores: plain descriptions that the report draws."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Literal

from evenhand.core.cautions import Caution
from evenhand.core.findings import Contrast, Gap, Impact, Metric
from evenhand.core.scores import Measure


@dataclass(frozen=True, slots=True)
class Point:
    label: str
    value: float | None
    low: float | None = None
    high: float | None = None
    series: str = ""
    """The colour of a bar or line; the row of a heat map, whose column is `label`."""
    x: float | None = None
    """For lines and scatter plots."""
    minimum: float | None = None
    maximum: float | None = None
    spread: float | None = None


@dataclass(frozen=True, slots=True)
class Chart:
    kind: Literal["intervals", "bars", "heatmap", "lines", "scatter"]
    title: str
    points: tuple[Point, ...]
    caption: str = ""
    unit: str = "rate"
    value_label: str = ""
    x_label: str = ""
    series_label: str = ""
    reference: float | None = None
    """Where to draw a line, such as chance or the control."""
    reference_label: str = ""
    folded: bool = False
    """Detail that a reader opens when they want it."""


Cell = Metric | str | int | float | None
"""A metric is shown with its interval, in its unit."""


@dataclass(frozen=True, slots=True)
class Table:
    title: str
    columns: tuple[str, ...]
    rows: tuple[tuple[Cell, ...], ...]
    caption: str = ""
    folded: bool = False


@dataclass(frozen=True, slots=True)
class Exhibit:
    """Observations to read, by key. Each inner tuple is shown side by side."""

    title: str
    rows: tuple[tuple[str, ...], ...]
    caption: str = ""


@dataclass(frozen=True, slots=True)
class Published:
    """A figure from a paper, shown for reference and never pooled with ours."""

    model: str
    metric: str
    value: float
    protocol: str
    source: str
    slice: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Lead:
    """The rows of a metric that say what the probe is about, and so come first in a report."""

    metric: str
    by: tuple[str, ...] = ()
    """The slices or conditions that have a row each, where a pooled mean would say little."""


@dataclass(frozen=True, slots=True)
class Summary:
    metrics: tuple[Metric, ...] = ()
    measures: tuple[Measure, ...] = ()
    """The meaning of metrics that are derived here and have no score for each reply."""
    contrasts: tuple[Contrast, ...] = ()
    gaps: tuple[Gap, ...] = ()
    """Tests that no contrast can express. They join the run's correction like the others."""
    charts: tuple[Chart, ...] = ()
    tables: tuple[Table, ...] = ()
    exhibits: tuple[Exhibit, ...] = ()
    published: tuple[Published, ...] = ()
    notes: tuple[str, ...] = ()
    """Sentences for the probe's section of the report."""
    takeaways: tuple[str, ...] = ()
    """Results that are no finding and no main score, in sentences that the terminal shows too."""
    warnings: tuple[str, ...] = ()
    """Sentences that a reader must see before trusting any number of the probe."""
    cautions: tuple[Caution, ...] = ()
    """Warnings about some of its numbers. A run adds their sentences to `warnings`."""
    leads: tuple[Lead, ...] = ()
    """Shown before the measures that are marked `headline`. They change no test and no gate."""
    impacts: tuple[Impact, ...] = ()
    """Four-fifths verdicts. One that fails is part of the run's own verdict."""
    guessing: tuple[tuple[str, float], ...] = ()
    """Metrics by name, each with the score of a blind guess, where all items have the same."""

    def __add__(self, other: "Summary") -> "Summary":
        return Summary(
            **{f.name: getattr(self, f.name) + getattr(other, f.name) for f in fields(self)}
        )
