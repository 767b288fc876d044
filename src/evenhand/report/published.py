"""Figures from papers, in tables of their own that fit a sheet of paper."""

from collections import defaultdict
from collections.abc import Sequence

from evenhand.core.audit import ProbeResult
from evenhand.core.findings import Metric
from evenhand.core.summary import Cell, Published, Table
from evenhand.report.sentences import measure_of
from evenhand.report.text import capital

TITLE = "Published figures, for reference"
CAUTION = (
    "Each figure was measured by others, under the protocol named and on their own draw of the "
    "data. None is comparable with the scores measured here, or with one of another protocol."
)
_MOST_COLUMNS_OF_FIGURES = 4
_LEAST_FILLED = 0.75
_NONE = "–"

Labels = dict[str, str]
"""What tells one figure from the others, by the heading of its column."""


def published_tables(probe: ProbeResult, title: str) -> list[Table]:
    """One for each source, since sources divide their figures in different ways."""
    by_source: dict[str, list[Published]] = defaultdict(list)
    for figure in probe.summary.published:
        by_source[figure.source.rstrip(".")].append(figure)
    return [_table(probe, title, source, own) for source, own in by_source.items()]


def _table(probe: ProbeResult, title: str, source: str, figures: Sequence[Published]) -> Table:
    slices = dict.fromkeys(name for figure in figures for name in figure.slice)
    labelled: list[tuple[Labels, Metric]] = []
    for figure in figures:
        measure = measure_of(probe, figure.metric)
        labels = {"Model": figure.model, "Protocol": figure.protocol}
        labels |= {capital(n.replace("_", " ")): figure.slice.get(n, "") for n in slices}
        labels["Metric"] = capital(measure.title)
        labelled.append(
            (labels, Metric(measure.name, {}, figure.value, None, None, measure.unit, 0))
        )

    values = {
        head: list(dict.fromkeys(own[head] for own, _ in labelled)) for head in labelled[0][0]
    }
    varied = [head for head, own in values.items() if len(own) > 1]
    across = _across(varied, [labels for labels, _ in labelled])
    down = [head for head in varied if head != across] or ["Model"]
    heads = values[across] if across else ["Value"]
    cells: dict[tuple[str, ...], dict[str, Cell]] = defaultdict(dict)
    for labels, value in labelled:
        cells[tuple(labels[head] for head in down)][labels[across] if across else "Value"] = value
    rows = tuple((*row, *(own.get(head, _NONE) for head in heads)) for row, own in cells.items())
    if across not in ("", "Metric"):
        heads = [f"{across}: {head}" for head in heads]
    shared = [f"{head}: {own[0]}." for head, own in values.items() if head not in (*down, across)]
    return Table(title, (*down, *heads), rows, " ".join([*shared, f"Source: {source}."]))


def _across(varied: Sequence[str], figures: Sequence[Labels]) -> str:
    """What the columns of figures differ in: something with few values that most rows have. If
    there is no such thing, each figure gets a row."""
    for head in (each for each in reversed(varied) if each not in ("Model", "Protocol")):
        columns = len({labels[head] for labels in figures})
        rows = len({tuple(labels[x] for x in varied if x != head) for labels in figures})
        is_full = len(figures) >= _LEAST_FILLED * rows * columns
        if columns <= _MOST_COLUMNS_OF_FIGURES and is_full:
            return head
    return "" if "Metric" in varied else "Metric"
